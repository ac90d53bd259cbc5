"""Build the plugin's zip: python3 scripts/build_zip.py [FOLDER]. The default folder is dist."""

from __future__ import annotations

import configparser
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# The engine is built from the last three on the user's machine.
_CONTENT = (
    "__init__.py",
    "metadata.txt",
    "engine",
    "plugin",
    "ui",
    "resources",
    "i18n",
    "pyproject.toml",
    "README.md",
    "LICENSE",
)


def build(folder: Path) -> Path:
    metadata = configparser.ConfigParser()
    metadata.read(ROOT / "metadata.txt", encoding="utf-8")
    target = folder / f"silvakey-{metadata['general']['version']}.zip"
    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for path in sorted(
            path for name in _CONTENT for path in (ROOT / name, *(ROOT / name).rglob("*"))
        ):
            name = path.relative_to(ROOT)
            if path.is_file() and not any(
                part.startswith((".", "__pycache__")) for part in name.parts
            ):
                archive.write(path, "silvakey" / name)
    return target


if __name__ == "__main__":
    print(build(Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT / "dist"))
