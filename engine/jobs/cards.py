"""Model cards. QGIS shows them too, so a model file's header is read here without torch."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from .errors import InputError, require_file
from .resources import PUBLISHED_MODELS, bundled_models

FORMAT = 1
KEY = "silvakey"
MAX_BYTES = 500 * 2**20
_MAX_HEADER_BYTES = 10 * 2**20

# In the authors' class order. Their "oak" names no species, so it stays a genus.
STPCTLS_SPECIES = (
    "Fraxinus excelsior",
    "Fagus sylvatica",
    "Pseudotsuga menziesii",
    "Quercus sp.",
    "Pinus sylvestris",
    "Quercus rubra",
    "Picea abies",
)
STPCTLS_CARD: dict[str, Any] = {
    "sensor": "terrestrial laser scanner",
    "region": "Germany and the United States",
    "data": "552 trees of STPCTLS; weights by Ohamouddou and co-authors, downloaded on first use",
    "licence": "MIT",
    "simulated": False,
    "command": "",
    "scores": {},
}


def read_header(path: Path) -> dict[str, Any]:
    """A safetensors file begins with the length of a JSON text, which holds our description."""
    require_file(path, "model")
    if path.stat().st_size > MAX_BYTES:
        raise not_a_model(path, f"it is larger than {MAX_BYTES // 2**20} MiB")
    try:
        with path.open("rb") as file:
            text = file.read(min(int.from_bytes(file.read(8), "little"), _MAX_HEADER_BYTES))
        header: dict[str, Any] = json.loads(json.loads(text)["__metadata__"][KEY])
        newer = header["format"] > FORMAT
    except (KeyError, TypeError, ValueError, RecursionError) as error:
        raise not_a_model(path, "it is damaged, or of another kind") from error
    if newer:
        raise InputError(f"{path} was written by a later SilvaKey. Update SilvaKey to open it.")
    return header


def not_a_model(path: Path, cause: str) -> InputError:
    return InputError(
        f"{path} is not a SilvaKey model: {cause}. Give a file that `silvakey train` wrote, or "
        "convert an author's checkpoint with `silvakey models import`."
    )


def read_card(path: Path) -> dict[str, Any]:
    header = read_header(path)
    try:
        about = {"species": header["species"], "architecture": header["blueprint"]["architecture"]}
        card = {"name": path.stem, **about, **header["card"]}
        card_lines(card)
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise not_a_model(path, "its card is incomplete") from error
    return card


def model_cards() -> dict[str, dict[str, Any]]:
    """Of every model that has a name."""
    return {name: read_card(path) for name, path in bundled_models().items()} | {
        name: {
            "name": name,
            "species": list(STPCTLS_SPECIES),
            "architecture": source.architecture,
            **STPCTLS_CARD,
        }
        for name, source in PUBLISHED_MODELS.items()
    }


def card_lines(card: dict[str, Any]) -> dict[str, str]:
    scores = "; ".join(
        f"{part} accuracy {figures['accuracy']:.1%} on {figures['trees']} "
        f"{'simulated ' * card['simulated']}trees"
        for part, figures in card["scores"].items()
        if figures["trees"]
    )
    lines = {
        "Species": ", ".join(card["species"]),
        "Sensor": card["sensor"],
        "Region": card["region"],
        "Training data": card["data"],
        "Scores": scores or "none measured by SilvaKey",
        "Licence": card["licence"],
    }
    return {label: text or "not given" for label, text in lines.items()}
