"""The science of SilvaKey. Every command is a function here, as is `load_model`.

Names resolve on first use: QGIS imports this package on its way to `engine.jobs`, and must not
be handed numpy or torch.
"""

from __future__ import annotations

from importlib import import_module
from typing import Any

from .jobs.catalogue import JOBS
from .jobs.errors import InputError

__all__ = ["InputError", "load_model", *JOBS]


def __getattr__(name: str) -> Any:
    if name == "load_model":
        return import_module(".models.store", __name__).load_model
    if name in ("segment", "models"):
        return import_module(f".{name}", __name__)  # see `commands.make_callable`
    if name in JOBS:
        return import_module(".commands", __name__).function_for(JOBS[name])
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
