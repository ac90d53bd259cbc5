"""The ways in which users start a job, each timed as they would wait for it."""

from __future__ import annotations

import os
import subprocess  # nosec B404
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any

from ..contract.jobs.commands import DOCK_JOBS, JOBS
from ..contract.protocol import Message


@dataclass(frozen=True)
class Work:
    what: str
    command: str
    options: dict[str, Any]  # as the Python function takes them

    def given(self) -> Iterator[tuple[str, bool, list[str]]]:
        """Each option's name, whether it is the positional one, and its values."""
        described = JOBS[self.command].parameters()
        for name, value in self.options.items():
            values = value if isinstance(value, list) else [value]
            yield name.rstrip("_"), described[name].positional, list(map(str, values))

    def plain(self) -> dict[str, Any]:
        return (JOBS | DOCK_JOBS)[self.command](**self.options).as_json()


def versions() -> list[str]:
    """This SilvaKey's Python, and that of another version if SILVAKEY_BASELINE names one."""
    return [sys.executable, *filter(None, [os.environ.get("SILVAKEY_BASELINE")])]


@cache
def knows(python: str, command: str) -> bool:
    asking = [*command_line(Work("", command, {}), python), "--help"]
    return subprocess.run(asking, capture_output=True).returncode == 0  # nosec B603


def command_line(work: Work, python: str = sys.executable) -> list[str]:
    words = [python, "-m", "silvakey.engine", work.command]
    for name, positional, values in work.given():
        words += values if positional else ["--" + name.replace("_", "-"), *values]
    return words


def python_script(work: Work) -> list[str]:
    call = f"from silvakey import engine; engine.{work.command}(**{work.plain()!r})"
    return [sys.executable, "-c", call]


def toolbox(work: Work, qgis_process: str) -> list[str]:
    words = [qgis_process, "run", f"silvakey:{work.command}", "--"]
    for name, positional, values in work.given():
        key = "INPUT" if positional else "OUTPUT" if name == "out" else name.upper()
        words.append(f"{key}={','.join(values)}")
    return words


def seconds_for(*commands: Sequence[str]) -> float:
    """Until the last ends. They run side by side."""
    began = time.perf_counter()
    running = [
        subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)  # nosec B603
        for words in commands
    ]
    for process in running:
        errors = process.communicate()[1]
        if process.returncode:
            raise RuntimeError(errors)
    return time.perf_counter() - began


@contextmanager
def dock() -> Iterator[Callable[[Work], float]]:
    """One engine for job after job, as the dock keeps it. Yields what times a job there."""
    command, pipe = [sys.executable, "-m", "silvakey.engine.server"], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, encoding="utf-8") as engine:  # nosec B603

        def seconds(work: Work) -> float:
            assert engine.stdin and engine.stdout
            began, body = time.perf_counter(), {"command": work.command, "parameters": work.plain()}
            print(Message("job", 1, body).encode(), end="", file=engine.stdin, flush=True)
            replies = map(Message.decode, engine.stdout)
            last = next(reply for reply in replies if reply.type not in ("progress", "trees"))
            if last.type != "result":
                raise RuntimeError(last.body)
            return time.perf_counter() - began

        yield seconds
