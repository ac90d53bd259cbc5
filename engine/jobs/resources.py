"""What ships with SilvaKey, listed by file name so that nothing heavy need be imported."""

from __future__ import annotations

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
RESOURCES = ROOT / "resources"


def bundled_models() -> dict[str, Path]:
    return {path.stem: path for path in sorted((RESOURCES / "models").glob("*.safetensors"))}


def architecture_names() -> tuple[str, ...]:
    """`mlp_lite.py` in the architectures folder is the architecture `mlp-lite`."""
    files = (ROOT / "engine" / "models" / "architectures").glob("[!_]*.py")
    return tuple(sorted(path.stem.replace("_", "-") for path in files))
