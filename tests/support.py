"""Helpers that the engine's tests and QGIS's share. Standard library only."""

import csv
import json
import os
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]


def unavailable(reason):
    """A skip on a developer's machine, but a failure in CI."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def data_folder():
    folder = Path(os.environ.get("SILVAKEY_DATA", ROOT.parent / "shared" / "data")).absolute()
    if not folder.is_dir():
        unavailable(f"no real data in {folder}; set SILVAKEY_DATA")
    return folder


def rows_of(path):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def json_of(path):
    return json.loads(Path(path).read_text(encoding="utf-8"))


def contents(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def wait_for(condition, step=lambda: None, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        step()
        time.sleep(0.01)
    return found
