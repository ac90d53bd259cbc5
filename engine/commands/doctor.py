"""`silvakey doctor`."""

from __future__ import annotations

import platform
import sys
from importlib import import_module, metadata
from importlib.util import find_spec

from ... import __version__
from ..files import cache_folder
from ..jobs.gpu import find_card, torch_backend
from ..jobs.job import Result
from ..jobs.progress import Progress
from ..jobs.resources import bundled_models
from ..jobs.tool_jobs import Doctor

_LIBRARIES = {
    **{name: name for name in ("numpy", "torch", "numba", "laspy", "pyproj", "pyogrio", "shapely")},
    "scikit-learn": "sklearn",
}
_REPAIR = "Repair the engine in QGIS (Plugins, SilvaKey, Engine), or install SilvaKey again."


def run(job: Doctor, progress: Progress) -> Result:
    facts = {"SilvaKey": __version__, "Python": f"{platform.python_version()} at {sys.executable}"}
    failed: list[str] = []
    warnings: list[str] = []
    for package, module in _LIBRARIES.items():
        try:
            import_module(module)
            facts[package] = metadata.version(package)
        except Exception as error:  # a broken binary package fails in any way
            facts[package] = "broken"
            failed.append(f"{package} does not load ({error}). {_REPAIR}")
    facts["Open3D"] = "installed" if find_spec("open3d") else "missing; only `view` needs it"
    facts["Cache"] = str(cache_folder())
    if not failed:
        _check_models(facts, warnings)
    summary = "\n".join(f"{name}: {fact}" for name, fact in facts.items())
    return Result(
        summary, records=[facts | {"problems": failed + warnings}], warnings=warnings, failed=failed
    )


def _check_models(facts: dict[str, str], warnings: list[str]) -> None:
    from ..models.devices import choose_device
    from ..models.ops import backends, plain
    from ..models.store import load_model

    device, card = choose_device("auto"), find_card()
    facts["Device"] = str(device)
    fused = backends.kernels_on(device.torch) is not plain
    facts["Kernels"] = "fused, and agree with torch" if fused else "plain torch, which is slower"
    facts["Models"] = ", ".join(load_model(name).name for name in bundled_models()) + " load"
    if card is None:
        facts["GPU"] = "no NVIDIA driver was found; all works on the CPU"
    elif device.torch.type == "cuda":
        facts["GPU"] = f"{card.name} works"
    else:
        facts["GPU"] = f"{card.name} is not used"
        backend = torch_backend(card)
        remedy = f"Install torch's {backend} build, which repairing the engine in QGIS does."
        if backend == "cpu":
            remedy = "Update its driver to 528 or later; cards from before 2014 are not supported."
        warnings.append(f"{card.name} is not used, because {device.reason}. {remedy}")
