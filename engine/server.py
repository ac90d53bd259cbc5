"""The engine as a background process: `python -m silvakey.engine.server`.

Jobs run one after another on the main thread. A second thread reads the input, so that a cancel
is heard during a job. When the input closes, the client has gone, and the engine stops too.
"""

from __future__ import annotations

import _thread
import os
import queue
import signal
import threading
import traceback
from typing import Any, TextIO

from .contract.errors import InputError
from .contract.jobs.commands import DOCK_JOBS, JOBS
from .contract.notices import Notice, notice, verbatim
from .contract.progress import Progress
from .contract.protocol import Message, ProtocolError
from .contract.stored import to_json
from .core.process import give_back_memory, tune_own_process
from .dispatch import execute


class Server:
    def __init__(self, incoming: TextIO, outgoing: TextIO) -> None:
        self._incoming, self._outgoing = incoming, outgoing
        self._jobs: queue.Queue[Message | None] = queue.Queue()
        self._cancelled: set[int] = set()
        self._running: int | None = None
        self._sending = threading.Lock()

    def serve(self) -> None:
        signal.signal(signal.SIGINT, self._interrupt)
        threading.Thread(target=self._listen, daemon=True).start()
        while request := self._jobs.get():
            self._send(*self._outcome(request), request.request)
            give_back_memory()

    def _outcome(self, request: Message) -> tuple[str, dict[str, Any]]:
        def report(fraction: float, doing: Notice) -> None:
            if request.request in self._cancelled:  # also where a library swallowed the interrupt
                raise KeyboardInterrupt
            self._send("progress", {"fraction": fraction, "doing": doing}, request.request)

        progress = Progress(report, lambda trees: self._send("trees", trees, request.request))
        try:
            self._running = request.request
            job = (JOBS | DOCK_JOBS)[request.body["command"]](**request.body["parameters"])
            return "result", to_json(execute(job, progress))
        except KeyboardInterrupt:
            return "cancelled", {}
        except InputError as error:
            return "error", {"message": error.notice, "details": ""}
        except Exception as error:
            message = notice("The engine failed: {cause}", cause=f"{type(error).__name__}: {error}")
            return "error", {"message": message, "details": traceback.format_exc()}
        finally:
            self._running = None

    def _listen(self) -> None:
        asked: list[int] = []
        for line in self._incoming:
            try:
                message = Message.decode(line)
            except ProtocolError as error:
                self._send("error", {"message": verbatim(error), "details": ""}, 0)
                continue
            if message.type == "cancel":
                self._cancel([message.request])
            else:
                asked.append(message.request)
                self._jobs.put(message)
        self._cancel(asked)
        self._jobs.put(None)

    def _cancel(self, requests: list[int]) -> None:
        self._cancelled.update(requests)
        _thread.interrupt_main()

    def _interrupt(self, *_: object) -> None:
        if self._running in self._cancelled:
            self._running = None  # once only: a second interrupt would cut the clean-up short
            raise KeyboardInterrupt

    def _send(self, kind: str, body: dict[str, Any], request: int) -> None:
        with self._sending:
            self._outgoing.write(Message(kind, request, body).encode())
            self._outgoing.flush()


def main() -> None:
    tune_own_process()
    # The protocol gets private copies of the streams. What a library prints then goes to standard
    # error, and on Windows a pending read of standard input cannot stall the loading of a DLL.
    incoming = os.fdopen(os.dup(0), encoding="utf-8")
    outgoing = os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    Server(incoming, outgoing).serve()


if __name__ == "__main__":
    main()
