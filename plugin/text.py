"""Translations, read straight from Qt Linguist's files so that nothing need be compiled."""

from __future__ import annotations

from functools import cache
from xml.etree.ElementTree import parse  # nosec B405: only the plugin's own files

from qgis.core import QgsApplication

from ..engine.jobs.resources import ROOT


def tr(text: str) -> str:
    return _translations(QgsApplication.locale()[:2]).get(text) or text


@cache
def _translations(language: str) -> dict[str, str]:
    path = ROOT / "i18n" / f"silvakey_{language}.ts"
    if not path.is_file():
        return {}
    messages = parse(path).iter("message")  # nosec B314
    return {each.findtext("source", ""): each.findtext("translation", "") for each in messages}
