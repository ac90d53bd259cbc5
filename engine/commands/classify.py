"""`silvakey classify`."""

from __future__ import annotations

from ..runs.making import make_run as run

__all__ = ["run"]
