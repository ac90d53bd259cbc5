"""What the dock's jobs share: a run's model, and its trees' metrics."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..files import checksum
from ..jobs.errors import InputError
from ..jobs.run_store import EDITS
from .run import Run

if TYPE_CHECKING:
    from ..models.naming import Namer


def current_namer(run: Run, as_run: bool = False) -> Namer | None:
    """The model last learnt here, or else the one that the run was made with, if it had one."""
    learnt, original = None if as_run else run.learnt, run.record["model"]
    if not learnt and not original:
        return None
    from ..models.loading import load_for_naming  # a run without a model never waits for torch
    from ..models.store import locate

    device = run.record["parameters"].get("device", "auto")
    device = "cpu" if device == "cpu" else "auto"  # the run may have been made on another machine
    if learnt:
        return load_for_naming(str(run.folder / EDITS / learnt["file"]), device).namer
    if (
        original["source"] != original["name"]
        and checksum(locate(original["source"])) != original["sha256"]
    ):
        raise InputError(
            f"{original['source']} has changed since this run. Classify the plot again."
        )
    return load_for_naming(original["source"], device, original["site_species"]).namer
