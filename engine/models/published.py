"""The authors' own weights, fetched on first use."""

from __future__ import annotations

import hashlib
import os
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from ..files import cache_folder, replacing
from ..jobs.cards import STPCTLS_CARD, STPCTLS_SPECIES
from ..jobs.errors import InputError
from ..jobs.resources import PUBLISHED_MODELS
from .checkpoints import import_checkpoint
from .model import Card
from .store import save_model

_SERVER = "https://raw.githubusercontent.com"
_MOST_BYTES = 50 * 2**20


def fetch(name: str) -> Path:
    """The model file, downloaded, checked and converted if it is not there yet."""
    published, folder = PUBLISHED_MODELS[name], cache_folder("models")
    converted, checkpoint = folder / f"{name}.safetensors", folder / f"{name}.t7"
    if converted.exists():
        return converted
    url = f"{os.environ.get('SILVAKEY_MODEL_SERVER', _SERVER)}/{published.location}"
    placed = checkpoint.exists()
    content = checkpoint.read_bytes() if placed else _download(url, checkpoint)
    if not _has_checksum(content, published.checksum):
        raise InputError(
            f"{checkpoint if placed else url} is not the file that the authors published: its "
            f"checksum differs. Fetch {url} again, and save it as {checkpoint}."
        )
    if not placed:
        with replacing(checkpoint) as scratch:
            scratch.write_bytes(content)
    card = Card(**STPCTLS_CARD)
    model = import_checkpoint(checkpoint, published.architecture, STPCTLS_SPECIES, {}, card)
    save_model(model, converted)
    return converted


def _download(url: str, destination: Path) -> bytes:
    if not url.startswith(("https://", "http://")):
        raise InputError(f"SILVAKEY_MODEL_SERVER must be an http or https address, not {url}.")
    try:
        with urlopen(url, timeout=30) as response:  # nosec B310: the scheme is checked above
            content: bytes = response.read(_MOST_BYTES)
    except (OSError, HTTPException) as error:
        raise InputError(
            f"The model could not be downloaded ({error}). On a machine that is online, fetch "
            f"{url} and save it here as {destination}."
        ) from error
    return content


def _has_checksum(content: bytes, expected: str) -> bool:
    algorithm, _, digest = expected.partition(":")
    if algorithm == "git-blob":
        blob = b"blob %d\0" % len(content) + content
        return hashlib.sha1(blob, usedforsecurity=False).hexdigest() == digest
    return hashlib.sha256(content).hexdigest() == digest
