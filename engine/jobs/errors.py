"""The one error that is the user's to fix."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path


class InputError(Exception):
    """A problem with the user's input. The message names the file, the cause and what to do."""


def require_file(path: Path, kind: str) -> None:
    """Refuse a path that is not a readable file with something in it."""
    try:
        if path.is_dir():
            raise InputError(f"{path} is a folder. Give the {kind} itself.")
        with path.open("rb") as file:
            empty = not file.read(1)
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. Check the path of the {kind}.") from None
    except OSError as error:
        raise InputError(
            f"{path} cannot be read: {error.strerror}. Check its path and permissions."
        ) from error
    if empty:
        raise InputError(f"{path} is empty. Copy or export the {kind} again.")


def listing(items: Iterable[object], limit: int = 8) -> str:
    """Items for a message, cut short where there are many."""
    texts = [str(item) for item in items]
    rest = f" and {len(texts) - limit} more" if len(texts) > limit else ""
    return ", ".join(texts[:limit]) + rest
