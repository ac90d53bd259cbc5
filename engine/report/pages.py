"""Self-contained pages, in which every text of the user's stays text."""

from __future__ import annotations

from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ... import __version__
from ..field.species import leaf_type
from ..jobs.resources import RESOURCES


def write_page(path: Path, template: str, **values: Any) -> None:
    page = _environment().get_template(template).render(version=__version__, **values)
    path.write_text(page, encoding="utf-8")


def _fixed(value: float | None, digits: int = 1) -> str:
    return "–" if value is None else f"{value:,.{digits}f}"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(RESOURCES / "report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "percent": lambda share: "–" if share is None else f"{share:.0%}",
        "fixed": _fixed,
        "leaf_type": leaf_type,
    }
    return environment
