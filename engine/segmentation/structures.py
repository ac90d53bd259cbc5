"""What stands on the ground and is no plant: known by its LAS class, or by its shape."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from ..core.arrays import (
    Floats,
    Ints,
    Mask,
    grid_cells,
    group_argmin,
    group_members,
    rows_of,
    voxelise,
)
from ..core.cloud import GROUND_CLASS, STRUCTURE_CLASSES, Cloud
from .clustering import dbscan
from .spreads import Spreads

_MIXING_VOXEL = 2.0
_VOXEL = 0.5
_LOWEST = 1.5  # metres above the ground; nothing lower can become a tree
_PROBE_SPACING = 1.5
_REACH = 3.0  # of a probe
_TOLERANCE = 0.2  # metres that a point may lie off its roof, wall or wire


def structure_classes(cloud: Cloud) -> list[int]:
    """LAS's classes for structures, unless the cloud uses one for something else.

    Providers do give such numbers to foliage. The class is then common, and mixed with the rest.
    """
    classes = cloud.attribute("class")
    shares = np.bincount(classes, minlength=256) / len(classes)
    common = [code for code in STRUCTURE_CLASSES if shares[code] > 0.03]
    if not common:
        return list(STRUCTURE_CLASSES)
    voxel, count = grid_cells(cloud.xyz, _MIXING_VOXEL)
    plants = np.bincount(voxel, ~cloud.of_classes((GROUND_CLASS, *STRUCTURE_CLASSES)), count)
    leafy = plants > 0.2 * np.bincount(voxel)
    misused = [code for code in common if leafy[voxel[classes == code]].mean() > 0.6]
    return [code for code in STRUCTURE_CLASSES if code not in misused]


@dataclass(frozen=True)
class _Shape:
    """Lengths are metres."""

    dimensions: int  # 1 for a line, 2 for a plane
    neighbours: int  # the voxels that show it
    thickest: float  # as a standard deviation
    tilts: tuple[float, float]  # the z of a line's direction, or of a plane's normal
    shortest: float


_WIRE = _Shape(1, 5, 0.07, (0.0, 0.5), 8.0)
_ROOF = _Shape(2, 14, 0.05, (0.35, 1.0), 2.0)
# One line of an airborne scan is an upright sheet too, until the next line is in reach.
_WALL = _Shape(2, 40, 0.05, (0.0, 0.1), 3.0)


def built(xyz: Floats, heights: Floats) -> Mask:
    """Roofs, walls and wires. No plant is as flat or as straight over metres."""
    raised = heights > _LOWEST
    found = np.zeros(len(xyz), bool)
    voxels, voxel = voxelise(rows_of(xyz, raised), _VOXEL)
    if len(voxels) < _WALL.neighbours:
        return found
    index = KDTree(voxels, balanced_tree=False)
    middles, cell = voxelise(voxels, _PROBE_SPACING)
    off_middle = np.linalg.norm(voxels - middles[cell] - [1e-3, 2e-4, 3e-5], axis=1)
    probes = voxels[group_argmin(off_middle, cell, len(middles))]
    nearest = _nearest(index, probes, _ROOF)
    wires, roofs = (
        _voxels_on(shape, index, nearest[:, : shape.neighbours]) for shape in (_WIRE, _ROOF)
    )
    # More voxels only add to the squared distances from a plane, so few probes need a wider look.
    full = nearest[:, -1] < index.n
    squares = Spreads.of(voxels, nearest[full]).variances[0] * _ROOF.neighbours
    probes = probes[full][squares < _WALL.neighbours * _WALL.thickest**2]
    walls = _voxels_on(_WALL, index, _nearest(index, probes, _WALL))
    if roofs.any():  # with their gables, gutters and chimneys
        gaps, roof = KDTree(voxels[roofs, :2]).query(voxels[:, :2], distance_upper_bound=0.8)
        roofs |= np.isfinite(gaps) & (voxels[:, 2] < np.append(voxels[roofs, 2], 0)[roof] + 2)
    found[raised] = (wires | roofs | walls)[voxel]
    return found


def _nearest(index: KDTree, probes: Floats, shape: _Shape) -> Ints:
    """The count of the voxels stands in for those that are out of reach."""
    nearest: Ints = index.query(probes, shape.neighbours, distance_upper_bound=_REACH)[1]
    return nearest


def _voxels_on(shape: _Shape, index: KDTree, nearest: Ints) -> Mask:
    voxels, on = index.data, np.zeros(index.n, bool)
    nearest = nearest[nearest[:, -1] < index.n]
    spreads, across = Spreads.of(voxels, nearest), 3 - shape.dimensions
    thin, wide = spreads.variances[across - 1 : across + 1]
    shaped = np.flatnonzero((thin < shape.thickest**2) & (wide > 0.3**2))
    axes = np.linalg.eigh(spreads.covariances.T[shaped])[1]
    direction = axes[:, :, 2 if shape.dimensions == 1 else 0]
    tilts = np.abs(direction[:, 2])
    fits = (tilts >= shape.tilts[0]) & (tilts <= shape.tilts[1] + 1e-9)
    centres, nearest = spreads.centres.T[shaped[fits]], nearest[shaped[fits]]
    axes, direction = axes[fits], direction[fits]

    # Probes of one structure are near, and agree in direction whichever way it points.
    bearings = (direction[:, :, None] * direction[:, None]).reshape(-1, 9)
    patches = dbscan(np.column_stack([centres / (2 * _REACH), bearings / 0.2]), 1.0, min_samples=2)
    for patch in group_members(patches):
        if len(patch) and _is_whole(shape, voxels[nearest[patch].ravel()], centres[patch]):
            for centre, normals in zip(centres[patch], axes[patch, :, :across], strict=True):
                near = np.array(index.query_ball_point(centre, shape.shortest / 4 + _REACH), int)
                offsets = np.linalg.norm((voxels[near] - centre) @ normals, axis=1)
                on[near[offsets < _TOLERANCE]] = True
    return on


def _is_whole(shape: _Shape, points: Floats, centres: Floats) -> bool:
    """Large enough, and for a plane, flat throughout: a smooth crown is flat only in places."""
    if np.linalg.norm(np.ptp(centres, axis=0)) < shape.shortest:
        return False
    if shape.dimensions == 1:
        return len(centres) >= shape.shortest / _PROBE_SPACING
    spreads = np.linalg.eigvalsh(np.cov(points.T))
    # Stepped and barely pitched roofs are not one plane, but no crown has so large a smooth patch.
    return bool(spreads[1] > 0.5**2 and (spreads[0] < shape.thickest**2 or len(centres) > 40))
