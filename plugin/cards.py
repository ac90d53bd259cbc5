"""A model's card as rich text."""

from __future__ import annotations

from html import escape
from typing import Any

from ..engine.jobs.cards import card_lines
from .text import tr


def card_html(card: dict[str, Any]) -> str:
    return "<br>".join(
        f"<b>{tr(label)}:</b> {escape(str(text))}" for label, text in card_lines(card).items()
    )
