"""`silvakey batch`."""

from __future__ import annotations

from ..survey.running import run_survey as run

__all__ = ["run"]
