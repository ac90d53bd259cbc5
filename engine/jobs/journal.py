"""A run's journal of edits: JSON lines that are only ever appended to.

The first line holds the format and the run's id. Each later line is an edit's outcome, so
replaying needs no computation, and the dock can do it without the engine.
"""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

from .errors import InputError

FORMAT = 1
Edit = dict[str, Any]


def start_journal(path: Path, run_id: str, edits: list[Edit]) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(b"".join(map(_line, [{"format": FORMAT, "run": run_id}, *edits])))


def read_journal(path: Path) -> list[Edit]:
    # What follows the last line break was torn off by a crash, and never counted as saved.
    lines = path.read_bytes().split(b"\n")[:-1]
    try:
        header, *edits = map(json.loads, lines)
    except ValueError as error:
        raise InputError(f"{path} is damaged. Restore it from a copy.") from error
    if header["format"] > FORMAT:
        raise InputError(f"{path} was written by a later SilvaKey. Update SilvaKey to open it.")
    return edits


def append_edit(path: Path, run_id: str, edit: Edit) -> None:
    """The edit is on disk when this returns."""
    with path.open("a+b") as file:
        file.seek(0)
        content = file.read()
        if json.loads(content.partition(b"\n")[0])["run"] != run_id:
            raise InputError(f"{path.parent.parent} has been run again. Open it anew.")
        if not content.endswith(b"\n"):
            file.truncate(content.rfind(b"\n") + 1)
        file.write(_line(edit))
        file.flush()
        os.fsync(file.fileno())


def in_force(edits: list[Edit]) -> tuple[list[Edit], list[Edit]]:
    """The edits that stand after every undo and redo, and those that can be redone."""
    done: list[Edit] = []
    undone: list[Edit] = []
    for edit in edits:
        if edit["do"] == "undo":
            undone += [done.pop()] if done else []
        elif edit["do"] == "redo":
            done += [undone.pop()] if undone else []
        else:
            done.append(edit)
            undone.clear()
    return done, undone


def _line(content: Edit) -> bytes:
    return json.dumps(content).encode() + b"\n"
