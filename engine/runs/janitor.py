"""Undoing an unfinished publication. Standard library only, since it also runs as a script.

As a script, it waits beside the process that writes a folder, and tidies up if that is killed.
"""

from __future__ import annotations

import json
import shutil
import sys
from contextlib import suppress
from pathlib import Path

LOCK = ".silvakey.lock"
WORK_PREFIX = ".silvakey-work-"


def roll_back(work: Path) -> None:
    """Put back what a swap of files had replaced, and remove the work folder."""
    folder, plan, new, old = work.parent, work / "plan.json", work / "new", work / "old"
    if plan.exists():
        for name in json.loads(plan.read_text(encoding="utf-8")):
            if not (new / name).exists() and not (old / name).exists():
                (folder / name).unlink(missing_ok=True)
                remove_empty((folder / name).parent, folder)
        plan.replace(work / "restoring")
    if (work / "restoring").exists():
        for kept in [path for path in old.rglob("*") if path.is_file()]:
            name = kept.relative_to(old)
            # One that was never replaced is left alone: another program may be holding it.
            if not ((new / name).exists() and (folder / name).exists()):
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                kept.replace(folder / name)
    shutil.rmtree(work, ignore_errors=True)


def remove_empty(folder: Path, until: Path) -> None:
    """Remove the folder and its parents while they are empty, but not `until`."""
    with suppress(OSError):
        while folder != until:
            folder.rmdir()
            folder = folder.parent


if __name__ == "__main__":
    sys.stdin.buffer.read()  # ends when the writer does
    abandoned, existing = map(Path, sys.argv[1:])
    roll_back(abandoned)
    (abandoned.parent / LOCK).unlink(missing_ok=True)
    remove_empty(abandoned.parent, existing)
