"""One module per command, each with a `run(job, progress)` that joins the stages to files."""

from __future__ import annotations

import errno
import inspect as introspection
import os
import sys
from collections.abc import Callable
from importlib import import_module
from types import ModuleType
from typing import Any

from ..jobs.catalogue import JOBS
from ..jobs.errors import InputError
from ..jobs.job import Job, Result
from ..jobs.progress import Listener, Progress

_USERS_TO_FIX = {
    **dict.fromkeys((errno.ENOSPC, errno.EDQUOT, errno.EFBIG), "Free some space, and run again."),
    **dict.fromkeys(
        (errno.EACCES, errno.EPERM, errno.EBUSY, errno.EROFS),
        "Close it in other programs, or choose a place that you may use.",
    ),
    **dict.fromkeys((errno.ENAMETOOLONG, errno.ENOTDIR, errno.EISDIR), "Check the path."),
}


def execute(job: Job, progress: Progress) -> Result:
    # Large tensors then get huge pages, which spares training a third of its time on Linux.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    try:
        result: Result = import_module(f".{job.command()}", __name__).run(job, progress)
    except OSError as error:
        if error.errno not in _USERS_TO_FIX:
            raise
        place = error.filename2 or error.filename or getattr(job, "out", "The result")
        raise InputError(f"{place}: {error.strerror}. {_USERS_TO_FIX[error.errno]}") from error
    return result


def function_for(job_type: type[Job]) -> Callable[..., Result]:
    """The command as a Python function, with the job's parameters as its signature."""
    argument = introspection.Parameter
    signature = introspection.Signature(
        [
            argument(
                name,
                argument.POSITIONAL_OR_KEYWORD if described.required else argument.KEYWORD_ONLY,
                default=argument.empty if described.required else described.default,
            )
            for name, described in sorted(
                job_type.parameters().items(),
                key=lambda at: (not at[1].positional, not at[1].required),
            )
        ]
    )

    def command(*args: Any, progress: Listener | None = None, **kwargs: Any) -> Result:
        return execute(job_type(**signature.bind(*args, **kwargs).arguments), Progress(progress))

    command.__name__, command.__doc__ = job_type.command(), job_type.__doc__
    command.__dict__["__signature__"] = signature
    return command


def make_callable(package: str) -> None:
    """Let `engine.segment(...)` and `engine.models()` run commands, though both are packages."""
    function = function_for(JOBS[package.rpartition(".")[2]])
    sys.modules[package].__class__ = type(
        "CommandPackage", (ModuleType,), {"__call__": staticmethod(function)}
    )
