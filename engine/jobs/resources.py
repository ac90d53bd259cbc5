"""What ships with SilvaKey, listed by file name so that nothing heavy need be imported."""

from __future__ import annotations

import csv
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
RESOURCES = ROOT / "resources"


def bundled_models() -> dict[str, Path]:
    return {path.stem: path for path in sorted((RESOURCES / "models").glob("*.safetensors"))}


def species_table() -> list[dict[str, str]]:
    with (RESOURCES / "species.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def scientific_names() -> list[str]:
    return [row["scientific"] for row in species_table() if " " in row["scientific"]]


def architecture_names() -> tuple[str, ...]:
    """`mlp_lite.py` in the architectures folder is the architecture `mlp-lite`."""
    files = (ROOT / "engine" / "models" / "architectures").glob("[!_]*.py")
    return tuple(sorted(path.stem.replace("_", "-") for path in files))


class Published(NamedTuple):
    """Where the authors keep a checkpoint, and how to know that it is theirs."""

    architecture: str
    location: str  # repository, commit and path
    checksum: str


_MS_DGCNN_COMMIT = "383ac19de4f900ac3117c44b9fdbceb245614b21"  # pragma: allowlist secret
_STFT_KAN_COMMIT = "d8e48c16ae238b6ef6add328e9d12dcd8abfafd2"  # pragma: allowlist secret
_MS_DGCNN = f"said-ohamouddou/MS-DGCNN2/{_MS_DGCNN_COMMIT}"
_STFT_KAN = f"said-ohamouddou/STFT-KAN-liteDGCNN/{_STFT_KAN_COMMIT}"
PUBLISHED_MODELS = {
    "stpctls-ms-dgcnn-plus-plus": Published(
        "ms-dgcnn-plus-plus",
        f"{_MS_DGCNN}/checkpoints/MS-DGCNN2_5_20_30/models/best_acc.t7",
        "git-blob:87fde4a7264b7ea371e34c55a1f99df2add39c36",
    ),
    "stpctls-stft-kan-lite": Published(
        "stft-kan-lite",
        f"{_STFT_KAN}/checkpoints/StftKanLiteDGCNN/models/best_acc.t7",
        "sha256:e2439332575580e95457f13f87ddfc7dbb00b617955530fb9b4d2273b6750e9f",
    ),
    "stpctls-stft-kan-hybrid": Published(
        "stft-kan-hybrid",
        f"{_STFT_KAN}/checkpoints/stftmlpLiteDGCNN/models/best_acc.t7",
        "sha256:fe3c517d075742ba1872a74021af3b41712089de3364de02ec8056c9626dbc11",
    ),
}


# The module of `clouds.formats` that reads each extension.
CLOUD_FORMATS = {
    **dict.fromkeys((".las", ".laz"), "las"),
    **{f".{name}": name for name in ("e57", "ply", "pcd", "off")},
    **dict.fromkeys((".pts", ".xyz", ".txt", ".csv", ".asc"), "text"),
}
