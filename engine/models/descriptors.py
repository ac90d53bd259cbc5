"""Crown and stem metrics that mean the same in any forest, from the `metrics` recipe."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from scipy.spatial import KDTree

from ..arrays import Floats, grid_cells, group_argmin
from .recipes import METRIC_PARTS

if TYPE_CHECKING:
    from torch import Tensor

METRIC_POINTS = sum(part.points for part in METRIC_PARTS)
METRICS = 88  # per tree
_LEVELS = (0.1, 0.25, 0.5, 0.75, 0.9)
_TEXTURE_POINTS = 512
_SHELL_CELL = 0.4  # metres


def describe(points: Tensor) -> Tensor:
    """(trees, metrics) from (trees, METRIC_POINTS, 4)."""
    return points.new_tensor(np.stack([metrics_of(tree) for tree in points.cpu().numpy()]))


def metrics_of(tree: Floats) -> Floats:
    top, whole = (_distinct(part) for part in np.split(tree, [METRIC_PARTS[0].points]))
    of_top = [_top_shape(top), _intensity(top), _texture(top)]
    return np.concatenate([*of_top, _tree_shape(whole), _intensity(whole), _texture(whole)])


def _distinct(points: Floats) -> Floats:
    """A small tree fills its part by repeating itself; this is its first round."""
    repeats = np.flatnonzero((points == points[0]).all(axis=1))
    rounds = [at for at in repeats[1:] if np.array_equal(points[at:], points[: len(points) - at])]
    return points[: rounds[0] if rounds else None].astype(np.float64)


def _quantiles(values: Floats, fallback: Floats, levels: tuple[float, ...] = _LEVELS) -> Floats:
    return np.quantile(values if len(values) else fallback, levels)


def _top_shape(top: Floats) -> Floats:
    depth, reach = -top[:, 2], np.hypot(top[:, 0], top[:, 1])
    rings = [(reach >= inner) & (reach < inner + 0.5) for inner in (0, 0.5, 1)]
    layers = [(depth >= low) & (depth < high) for low, high in ((0, 1), (1, 2), (2, 4))]
    return np.concatenate(
        [
            np.quantile(depth, _LEVELS),
            *(_quantiles(depth[ring], depth, (0.1, 0.5)) for ring in rings),
            *(_quantiles(reach[layer], reach, (0.5, 0.9)) for layer in layers),
        ]
    )


def _tree_shape(whole: Floats) -> Floats:
    length = max(float(np.ptp(whole[:, 2])), 0.1)
    down = (whole[:, 2].max() - whole[:, 2]) / length
    centre = np.median(whole[:, :2], axis=0)
    reach = np.linalg.norm(whole[:, :2] - centre, axis=1)
    width = max(float(np.quantile(reach, 0.9)), 0.05)
    fifths = [whole[(down >= low) & (down <= low + 0.2), :2] for low in np.arange(5) / 5]
    profile = [
        np.quantile(np.linalg.norm(xy - np.median(xy, axis=0), axis=1), 0.8) if len(xy) else 0
        for xy in fifths
    ]
    outline = [np.log(length), np.log(width), np.log(width / length), np.hypot(*centre) / width]
    return np.concatenate(
        [outline, np.quantile(down, _LEVELS), np.divide(profile, width), [np.median(reach) / width]]
    )


def _intensity(points: Floats) -> Floats:
    """Of all points, and of the sunlit shell, where no pulse has been weakened on its way."""
    values = points[:, 3]
    shell = values[group_argmin(-points[:, 2], *grid_cells(points[:, :2], _SHELL_CELL))]
    spreads = [each.std() / (abs(each.mean()) + 1e-9) for each in (values, shell)]
    return np.concatenate(
        [
            np.quantile(values, _LEVELS),
            np.quantile(shell, (0.25, 0.75)),
            [values.mean(), shell.mean(), *spreads],
        ]
    )


def _texture(points: Floats) -> Floats:
    """How flat, stringy and tilted the foliage is, and whether its sprays rise or droop."""
    xyz = points[:, :3]
    centres = xyz[:_TEXTURE_POINTS]
    distances, nearest = KDTree(xyz).query(centres, np.arange(1, min(16, len(xyz)) + 1))
    around = xyz[nearest] - xyz[nearest].mean(axis=1, keepdims=True)
    spreads, axes = np.linalg.eigh(around.transpose(0, 2, 1) @ around)
    spreads = spreads / (spreads.sum(axis=1, keepdims=True) + 1e-12)
    outward = centres[:, :2] / (np.linalg.norm(centres[:, :2], axis=1, keepdims=True) + 1e-3)
    droop = (axes[:, 2] * np.einsum("ni,nij->nj", outward, axes[:, :2])).mean(axis=0)
    measures = (spreads[:, 0], spreads[:, 2], np.abs(axes[:, 2, 0]), np.abs(axes[:, 2, 2]))
    spacing = np.log(distances.mean(axis=1) + 1e-3)
    return np.concatenate(
        [*(np.quantile(each, (0.25, 0.5, 0.75)) for each in (*measures, spacing)), droop[::2]]
    )
