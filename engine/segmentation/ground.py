"""Finding the ground: the file's own class where it is sound, else a coarse-to-fine filter."""

from __future__ import annotations

import numpy as np
from scipy.spatial import KDTree

from ..core.arrays import Floats, grid_cells, group_argmin, group_members, group_minima, rows_of
from ..core.cloud import GROUND_CLASS, WATER_CLASS, Cloud
from .clustering import dbscan
from .spreads import Spreads
from .terrain import Terrain

_FINEST_CELL = 0.5
_SEED_CELL = 5.0
_REFINEMENTS = (4.0, 2.0, 2.0, 1.0, 1.0, _FINEST_CELL)
_STEEPEST = 1.3  # rise over run: 52°


def find_terrain(cloud: Cloud) -> tuple[Terrain, Floats | None]:
    """With the points' heights above it, where finding it took those."""
    lowest = _lowest_in_cells(cloud.xyz, _FINEST_CELL)
    supported = _supported(lowest)
    classed = rows_of(cloud.xyz, cloud.of_classes((GROUND_CLASS, WATER_CLASS)))
    if len(classed) >= 10:
        terrain = Terrain(_without_spikes(_lowest_in_cells(classed, _FINEST_CELL), 1.0), "class")
        if _is_sound(terrain, classed, supported):
            return terrain, None

    seeds = _seeds(supported)
    ground = _refined(seeds, lowest)
    terraces = _terraces(supported, ground, cloud.xyz)
    if len(terraces):  # apart, since beside the ground below they would pass for spikes
        ground = np.unique(np.vstack([ground, _refined(terraces, lowest)]), axis=0)
    terrain = Terrain(ground, "filter")
    heights = terrain.heights(cloud.xyz)
    contrast = _contrast(cloud.xyz, heights)
    unbroken = np.mean(terrain.distance(lowest[:, :2]) < 0.75) > 0.8
    if contrast >= (1.3 if unbroken else 3.0):  # thick undergrowth blurs a ground that is there
        return terrain, heights
    if -0.1 <= lowest[:, 2].min() <= 3.0 and _reaches_zero_throughout(seeds):
        return Terrain(seeds * [1, 1, 0], "zero"), None
    return Terrain(seeds, "lowest points"), None


def ground_contrast(xyz: Floats) -> float:
    """How clearly the cloud's underside is a surface: about 1 where it is none."""
    lowest = _lowest_in_cells(xyz, _FINEST_CELL)
    terrain = Terrain(_refined(_seeds(_supported(lowest)), lowest), "filter")
    return _contrast(xyz, terrain.heights(xyz))


def _lowest_in_cells(points: Floats, size: float) -> Floats:
    # Of equally low points, the same one must win in any order of the file.
    cell, count = grid_cells(points[:, :2], size)
    low = np.flatnonzero(points[:, 2] < group_minima(points[:, 2], cell, count).take(cell) + 1e-5)
    x, y, z = rows_of(points, low).T
    return points[low[group_argmin(z + 1e-7 * (x % size) + 1.3e-9 * (y % size), cell[low], count)]]


def _supported(lowest: Floats) -> Floats:
    """Those low points that have company at their own level, which a stray echo has not."""
    distances, nearest = KDTree(lowest, balanced_tree=False).query(
        lowest, np.arange(2, 10), distance_upper_bound=3.0
    )
    offsets = np.vstack([lowest, np.full(3, 1e9)])[nearest] - lowest[:, None]
    level = np.abs(offsets[..., 2]) < _STEEPEST * np.hypot(offsets[..., 0], offsets[..., 1])
    supported = (level & np.isfinite(distances)).sum(axis=1) >= 4
    return lowest[supported] if supported.any() else lowest


def _is_sound(terrain: Terrain, classed: Floats, low_points: Floats) -> bool:
    """A sound class is one thin surface, has nothing under it, and covers the ground there is."""
    thin = np.mean(np.abs(terrain.heights(classed)) < 0.5) > 0.9
    undercut = np.mean(terrain.heights(low_points) < -0.7) > 0.02
    return bool(thin and not undercut and terrain.trusted(low_points[:, :2]).mean() > 0.8)


def _seeds(lowest: Floats) -> Floats:
    """The lowest point of each large cell, unless it stands too high over others to be ground."""
    seeds = _lowest_in_cells(lowest, _SEED_CELL)
    runs, nearest = KDTree(seeds[:, :2]).query(seeds[:, :2], np.arange(1, min(60, len(seeds)) + 1))
    rises = seeds[:, 2, None] - seeds[nearest, 2]
    return _without_spikes(seeds[(rises <= _STEEPEST * runs + 0.5).all(axis=1)], 1.2)


def _terraces(lowest: Floats, ground: Floats, xyz: Floats) -> Floats:
    """Seeds above a cliff, which stand too high as crowns do, but are flat and bear trees."""
    raised = _lowest_in_cells(lowest, _SEED_CELL)
    raised = raised[Terrain(ground, "filter").heights(raised) > _SEED_CELL]
    if len(raised) < 3 or len(lowest) < 15:
        return raised[:0]
    around = KDTree(lowest, balanced_tree=False).query(raised, 15)[1]
    thickness, width, _ = np.sqrt(Spreads.of(lowest, around).variances)
    flat = raised[(thickness < 0.08) & (width > 0.25)]
    if len(flat) < 3:
        return raised[:0]
    tops = _lowest_in_cells(xyz * [1, 1, -1], _SEED_CELL) * [1, 1, -1]
    wooded = tops[KDTree(tops[:, :2]).query(flat[:, :2])[1], 2] > flat[:, 2] + _SEED_CELL
    levels = [flat[:0]]
    for own in group_members(dbscan(flat, 2 * _SEED_CELL, min_samples=1)):
        # A roof is flat too, but shorter, and seldom under several trees.
        if wooded[own].sum() >= 2 and np.ptp(flat[own, :2], axis=0).max() > 4 * _SEED_CELL:
            levels.append(flat[own])
    return np.vstack(levels)


def _without_spikes(ground: Floats, tolerance: float) -> Floats:
    """Drop points that leave the surface of their neighbours, the worst of a place first."""
    excess, reach = np.zeros_like(ground[:, :2].T)
    stale = np.arange(len(ground))
    for _ in range(8):
        if len(ground) < 6:
            break
        terrain = Terrain(ground, "filter")
        planes = terrain.planes(ground[stale, :2], skip_nearest=True)
        residuals, reach[stale] = ground[stale, 2] - planes.elevation, planes.farthest
        # Vegetation is far commoner than an echo from below, so a pit must be deeper to go.
        excess[stale] = np.where(residuals > 0, residuals, -residuals / 2.5)
        high = np.flatnonzero(excess > tolerance)
        if len(high) == 0:
            break
        worst = high[
            excess[high] >= excess[terrain.index.query(ground[high, :2], 6)[1]].max(axis=1)
        ]
        dropped = KDTree(ground[worst, :2])
        ground, excess, reach = (np.delete(each, worst, axis=0) for each in (ground, excess, reach))
        stale = np.flatnonzero(dropped.query(ground[:, :2])[0] <= reach + 1e-9)
    return ground


def _refined(ground: Floats, lowest: Floats) -> Floats:
    """In ever smaller cells, take the lowest point wherever it lies near the surface so far."""
    for size in _REFINEMENTS:
        planes = Terrain(ground, "filter").planes(lowest[:, :2])
        heights = lowest[:, 2] - planes.elevation
        tolerance = 0.12 + 0.12 * size + 0.15 * planes.nearest.clip(max=8)
        near = np.flatnonzero((heights < tolerance) & (heights > -1.0 - 3 * tolerance))
        if len(near) == 0:
            break
        chosen = near[group_argmin(heights[near], *grid_cells(lowest[near, :2], size))]
        ground = _without_spikes(lowest[chosen], 0.15 + 0.2 * size)
    return ground


def _contrast(xyz: Floats, heights: Floats) -> float:
    """How much fuller the surface is than the layer over it. Stem bases and crowns give about 1."""
    on, over = (
        grid_cells(rows_of(xyz[:, :2], (heights > low) & (heights < low + 0.5)), 0.25)[1]
        for low in (-0.25, 0.5)
    )
    # A few chance points under a canopy are not a surface.
    return on / (over + 5)


def _reaches_zero_throughout(seeds: Floats) -> bool:
    """In a normalised cloud, low vegetation and stems do not follow a slope."""
    if len(seeds) < 6:
        return True
    trend = np.linalg.lstsq(np.column_stack([seeds[:, :2], np.ones(len(seeds))]), seeds[:, 2])[0]
    return bool(np.hypot(*trend[:2]) < 0.05 or np.median(seeds[:, 2]) > 3.0)
