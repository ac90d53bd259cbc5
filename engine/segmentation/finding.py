"""From a cloud to measured trees, with any method."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, fields, is_dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import shapely

from ..core.arrays import Floats, Ints, Mask, anchor_of, grid_cells, group_members
from ..core.cloud import GROUND_CLASS, NOISE_CLASSES, WATER_CLASS, Cloud
from .ground import find_terrain
from .measuring import Mensuration, PlacedTree, Tree, let_through, outline_of
from .method import Found, Method, Vegetation
from .strays import floating
from .structures import built, structure_classes
from .terrain import Terrain

_BURIED = 1.5  # metres under the ground; no real surface lies that deep
_SURFACE = 0.2  # metres over the ground, under which no method looks for a tree


@dataclass(frozen=True)
class Grounded:
    """A cloud of ground and plants alone, moved to its own corner so that every copy grids alike."""

    points: Vegetation
    terrain: Terrain  # in the cloud's frame
    corner: Floats
    ignored_classes: list[int]
    strays: int
    footprint: shapely.Polygon  # of the scan, in the cloud's frame

    @cached_property
    def density(self) -> float:
        """Points per square metre, over the cells that hold any."""
        return len(self.points.xyz) / (4 * grid_cells(self.points.xyz[:, :2], 2.0)[1] or 1)


@dataclass(frozen=True)
class Segmentation:
    trees: list[Tree]
    placed: list[PlacedTree]  # with those that were not measured
    footprint: shapely.Polygon  # of the scan
    terrain: Terrain
    method: Method  # the one that did the work
    parameters: dict[str, Any]
    kept: Ints  # the cloud's ground and vegetation, without noise and structures
    heights: Floats  # of those points, above the ground

    def tree_ids(self, points: int) -> Ints:
        ids = np.zeros(points, np.int32)
        for tree in self.trees:
            ids[tree.members] = tree.id
        return ids


def ground_cloud(
    cloud: Cloud,
    corner: Floats | None = None,
    ignore_classes: Sequence[int] = (),
    own_terrain: Callable[[Floats, Terrain], Terrain] | None = None,
) -> Grounded:
    """Tiles share one `corner`. The cloud must hold a point that is not classed as noise.

    `own_terrain` is given the points and the ground that they show, and returns a better one.
    """
    cloud = cloud.only("class")
    ignored = list(ignore_classes) or structure_classes(cloud)
    index, kept = np.arange(len(cloud)), cloud

    def keep(chosen: Mask) -> None:
        nonlocal index, kept
        index, kept = index[chosen], kept[chosen]

    keep(~kept.of_classes(NOISE_CLASSES))
    keep(~floating(kept.xyz))
    terrain, heights = _terrain_under(kept, ignored, corner)
    if terrain.scanned and (heights < -_BURIED).any():
        keep(heights >= -_BURIED)
        terrain, heights = _terrain_under(kept, ignored, corner)
    if own_terrain:
        terrain = own_terrain(kept.xyz, terrain)
        heights = terrain.heights(kept.xyz)

    corner = anchor_of(kept.xyz) if corner is None else corner
    points = Vegetation(kept.xyz - corner, heights, index)
    footprint = outline_of(kept.xyz[:, :2], cell=1.0, tightness=0.3)
    points = points[~(kept.of_classes(ignored) & (heights > _SURFACE))]
    points = points[~built(points.xyz, points.heights)]
    return Grounded(points, terrain, corner, ignored, len(cloud) - len(index), footprint)


def _terrain_under(
    cloud: Cloud, ignored: list[int], shared: Floats | None
) -> tuple[Terrain, Floats]:
    """The ground, and each point's height above it."""
    # The ground is found at the cloud's own z, which tells whether it is normalised.
    shift = (anchor_of(cloud.xyz) if shared is None else shared) * [1, 1, 0]
    cloud = replace(cloud, xyz=cloud.xyz - shift)
    # Ground and water are no plants either, but they are the surface that plants stand on.
    natural = ~cloud.of_classes([c for c in ignored if c not in (GROUND_CLASS, WATER_CLASS)])
    terrain, heights = find_terrain(cloud[natural] if natural.any() else cloud)
    if heights is None or len(heights) < len(cloud):
        heights = terrain.heights(cloud.xyz)
    return replace(terrain, points=terrain.points + shift), heights


def find_trees(
    cloud: Cloud,
    grounded: Grounded,
    method: Method,
    min_height: float,
    ids: Ints | None = None,
    owns: Callable[[Floats], bool] = lambda xy: True,
) -> Segmentation:
    """`ids` are another tool's, per point of the cloud, for a method that keeps ids.

    Only the trees at places that the caller `owns` are measured and returned.
    """
    vegetation = grounded.points[grounded.points.heights > method.floor]
    if ids is not None:
        vegetation = replace(vegetation, ids=ids[vegetation.index])
    found = method.find(vegetation) if len(vegetation.xyz) else Found(method, np.empty(0, np.int64))

    corner, footprint, terrain = grounded.corner, grounded.footprint, grounded.terrain
    passed = np.zeros(len(cloud), np.float32)
    passed[grounded.points.index] = let_through(grounded.points.xyz[:, :2], grounded.points.heights)
    mensuration = Mensuration(cloud.xyz, terrain, footprint.buffer(-0.2), grounded.density, passed)
    groups = {at: own for at, own in enumerate(group_members(found.labels)) if len(own)}
    members = [vegetation.index[own] for own in groups.values()]
    stems = [found.stems.get(label) for label in groups]
    placed = mensuration.place(members, [s and s.moved(corner) for s in stems])
    if found.tree_ids is not None:
        placed = [replace(t, id=int(id)) for t, id in zip(placed, found.tree_ids, strict=True)]
    else:
        placed = numbered([tree for tree in placed if tree.height >= min_height])
    trees = [mensuration.measure(tree) for tree in placed if owns(tree.position)]
    parameters = {
        "method": found.method.name,
        "ground": terrain.source,
        "density": round(grounded.density, 1),
        "stray_points": grounded.strays,
        "ignored_classes": grounded.ignored_classes,
        "structure_points": len(cloud) - grounded.strays - len(grounded.points.xyz),
        **_settings(found.method),
        **found.resolved,
    }
    kept = grounded.points
    return Segmentation(
        trees, placed, footprint, terrain, found.method, parameters, kept.index, kept.heights
    )


def numbered(trees: list[PlacedTree]) -> list[PlacedTree]:
    """From 1, north to south, so that the order of the file's points has no say."""
    ordered = sorted(trees, key=lambda tree: (-round(tree.position[1], 4), tree.position[0]))
    return [replace(tree, id=number) for number, tree in enumerate(ordered, start=1)]


def _settings(method: Any) -> dict[str, Any]:
    values = {field.name: getattr(method, field.name) for field in fields(method)}
    return {
        name: asdict(value) if is_dataclass(value) and not isinstance(value, type) else value
        for name, value in values.items()
    }
