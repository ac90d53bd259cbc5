"""What a survey remembers between runs: for each plot, what its folder was made from."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ..files import read_json, write_json
from ..jobs.errors import InputError
from ..jobs.run_store import RECORD, SURVEY
from ..runs.publishing import is_whole

FORMAT = 1
KIND = "survey"


def read_state(folder: Path) -> dict[str, Any]:
    """`plots` has each plot's failure, or nothing; `checks` what `inspect` said of each file."""
    if not (folder / SURVEY).exists():
        return {"format": FORMAT, "plots": {}, "checks": {}, "clips": ""}
    state: dict[str, Any] = read_json(folder / SURVEY)
    if state["format"] > FORMAT:
        raise InputError(f"{folder} was written by a later SilvaKey. Update SilvaKey to open it.")
    return state


def write_state(folder: Path, state: dict[str, Any]) -> None:
    write_json(folder / SURVEY, state)


def is_current(run: Path, made_from: str) -> bool:
    """The run's own record says so, which is published with it and so cannot be ahead of it."""
    return (
        (run / RECORD).exists()
        and read_json(run / RECORD).get("made_from") == made_from
        and is_whole(run)
    )
