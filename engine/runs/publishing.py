"""A folder of results appears whole or not at all, and replaces only what SilvaKey wrote."""

from __future__ import annotations

import shutil
import subprocess  # nosec B404
import sys
import uuid
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from ..files import flush_to_disk, read_json, require_writable, write_json
from ..jobs.errors import InputError, listing
from ..jobs.run_store import MANIFEST, RECORD, SURVEY, TREES, published_files
from . import janitor

# SQLite would replay an old database's log into the new one of the same name.
_SIDECARS = ("-wal", "-shm")


class Publication:
    """Write the files under `staging`, then `commit`."""

    def __init__(self, folder: Path, work: Path, kind: str, inputs: Iterable[Path]) -> None:
        self.folder, self.kind, self._work = folder, kind, work
        self.staging, self.scratch = work / "new", work / "scratch"
        self.staging.mkdir(parents=True)
        self.scratch.mkdir()
        self._inputs = {path.resolve() for path in inputs}
        self._owned = self._read_manifest()

    def require_free(self, names: Iterable[str]) -> None:
        """Refuse to replace a file that is an input, or that SilvaKey did not write."""
        present = [name for name in names if (self.folder / name).exists()]
        if read := [name for name in present if (self.folder / name).resolve() in self._inputs]:
            raise InputError(
                f"{self.folder / read[0]} is an input, and the result would replace it. "
                "Choose another output folder, or work on a copy of it."
            )
        if foreign := [name for name in present if name not in self._owned]:
            raise InputError(
                f"{self.folder} holds {listing(foreign)}, which SilvaKey did not write and will "
                "not replace. Choose another folder, or move that away."
            )

    def commit(self, keep_others: bool = False, drop: Iterable[str] = ()) -> None:
        """Swap the staged files in. Earlier files that were not staged again go, unless kept."""
        staged = sorted(
            path.relative_to(self.staging).as_posix()
            for path in self.staging.rglob("*")
            if path.is_file()
        )
        outdated = self._owned & set(drop) if keep_others else self._owned - set(staged)
        self.require_free([*staged, *outdated])
        owned = sorted((self._owned - outdated) | set(staged))
        write_json(self.staging / MANIFEST, {"format": 1, "kind": self.kind, "files": owned})
        # The record comes in last, so that whoever sees it change finds all that it speaks of.
        staged = sorted([*staged, MANIFEST], key=lambda name: name.endswith((RECORD, SURVEY)))
        # With other trees it also goes out first, or a reader could meet half of each run.
        leaving = [*([RECORD] if TREES in staged else []), *outdated]
        databases = [name for name in (*staged, *outdated) if name.endswith(".gpkg")]
        leaving += [name + end for name in databases for end in _SIDECARS]
        for name in staged:
            flush_to_disk(self.staging / name)
            if name not in leaving and (self.folder / name).exists():
                _back_up(self.folder / name, self._work / "old" / name)

        write_json(self._work / "draft.json", staged)
        (self._work / "draft.json").replace(self._work / "plan.json")
        for name in leaving:
            if (self.folder / name).exists():
                _move(self.folder / name, self._work / "old" / name)
        for name in staged:
            _move(self.staging / name, self.folder / name)
        (self._work / "plan.json").unlink()
        shutil.rmtree(self._work / "old", ignore_errors=True)
        self._owned = set(owned)
        for name in outdated:
            janitor.remove_empty((self.folder / name).parent, self.folder)

    def _read_manifest(self) -> set[str]:
        if not (self.folder / MANIFEST).exists():
            return set()
        manifest = read_json(self.folder / MANIFEST)
        if manifest["kind"] != self.kind:
            raise InputError(
                f"{self.folder} holds another kind of result ({manifest['kind']}). "
                "Choose another folder."
            )
        return {path.relative_to(self.folder).as_posix() for path in published_files(self.folder)}


@contextmanager
def publishing(
    folder: Path, kind: str, inputs: Iterable[Path | None] = (), wait: float = 0
) -> Iterator[Publication]:
    """Holds the folder's lock. Whatever is not committed is undone, even after a kill."""
    require_writable(folder)
    place = folder.absolute()
    existing = next(path for path in (place, *place.parents) if path.exists())
    work = place / f"{janitor.WORK_PREFIX}{uuid.uuid4().hex[:8]}"
    with ExitStack() as undo:
        undo.callback(janitor.remove_empty, place, existing)
        place.mkdir(parents=True, exist_ok=True)
        undo.enter_context(_locked(folder, wait))
        for abandoned in place.glob(f"{janitor.WORK_PREFIX}*"):  # as after a power cut
            janitor.roll_back(abandoned)
        undo.enter_context(_watched(work, existing))
        undo.callback(janitor.roll_back, work)
        yield Publication(folder, work, kind, [path for path in inputs if path])


def is_whole(folder: Path) -> bool:
    """Whether every file that was published there is still there."""
    return all(path.exists() for path in (folder / MANIFEST, *published_files(folder)))


@contextmanager
def _locked(folder: Path, wait: float) -> Iterator[None]:
    lock = FileLock(folder / janitor.LOCK)
    try:
        lock.acquire(timeout=wait)
    except Timeout:
        raise InputError(
            f"{folder} is being written by another run. Wait for it, or choose another folder."
        ) from None
    try:
        yield
    finally:
        with suppress(OSError):  # Windows refuses, and there releasing removes the file
            (folder / janitor.LOCK).unlink()
        lock.release()


@contextmanager
def _watched(work: Path, existing: Path) -> Iterator[None]:
    command = [sys.executable, "-I", "-S", janitor.__file__, str(work), str(existing)]
    with subprocess.Popen(  # nosec B603
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        start_new_session=True,  # so that it outlives a kill of the whole process group
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    ) as watcher:
        try:
            yield
        finally:
            watcher.kill()


def _back_up(source: Path, target: Path) -> None:
    """The file stays in place until its successor replaces it, so readers never miss it."""
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        target.hardlink_to(source)
    except OSError:  # memory sticks and some shares have no links
        shutil.copyfile(source, target)
        flush_to_disk(target)


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    source.replace(target)
