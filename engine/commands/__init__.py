"""One module per command, each with a `run(job, progress)` that joins the stages to files."""

from __future__ import annotations

import inspect as introspection
import sys
from collections.abc import Callable
from importlib import import_module
from types import ModuleType
from typing import Any

from ..jobs.catalogue import JOBS
from ..jobs.job import Job, Result
from ..jobs.progress import Listener, Progress


def execute(job: Job, listener: Listener | None = None) -> Result:
    result: Result = import_module(f".{job.command()}", __name__).run(job, Progress(listener))
    return result


def function_for(job_type: type[Job]) -> Callable[..., Result]:
    """The command as a Python function, with the job's parameters as its signature."""
    argument = introspection.Parameter
    signature = introspection.Signature(
        argument(
            name,
            argument.POSITIONAL_OR_KEYWORD if described.required else argument.KEYWORD_ONLY,
            default=argument.empty if described.required else described.default,
        )
        for name, described in sorted(
            job_type.parameters().items(), key=lambda item: not item[1].required
        )
    )

    def command(*args: Any, progress: Listener | None = None, **kwargs: Any) -> Result:
        return execute(job_type(**signature.bind(*args, **kwargs).arguments), progress)

    command.__name__, command.__doc__ = job_type.command(), job_type.__doc__
    command.__dict__["__signature__"] = signature
    return command


def make_callable(package: str) -> None:
    """Let `engine.segment(...)` and `engine.models()` run commands, though both are packages."""
    function = function_for(JOBS[package.rpartition(".")[2]])
    sys.modules[package].__class__ = type(
        "CommandPackage", (ModuleType,), {"__call__": staticmethod(function)}
    )
