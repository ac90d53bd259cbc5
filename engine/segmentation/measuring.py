"""A found tree and its measurements."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import shapely

from ..core.apex import highest
from ..core.arrays import Floats, Ints, Mask, grid_cells, group_argmin, group_means, rows_of
from .stem import Stem
from .terrain import Terrain

FEWEST_POINTS = 20  # to say anything about a species
_UNDERGROWTH = 1.2  # metres
_UPPER_CROWN = 2.0  # metres of depth, over which a point's say in the middle fades
_OFF_CENTRE_COST = 3.0  # metres of height that a top loses per squared metre from that middle
_TOP_RADIUS = 0.4
_LEAST_LET_THROUGH = 0.05  # of the echoes in a crown's columns, for its base to show


@dataclass(frozen=True)
class PlacedTree:
    """Lengths are metres, and places are in the cloud's local frame."""

    id: int
    members: Ints  # of the cloud's points
    position: Floats  # x and y of the stem, else of the top
    top: Floats  # x, y, z
    floor: float  # the z of the ground under it
    floor_trusted: bool
    stem: Stem | None

    @property
    def height(self) -> float:
        return float(self.top[2] - self.floor)


@dataclass(frozen=True)
class Tree(PlacedTree):
    dbh_cm: float | None
    outline: shapely.Polygon
    crown_base: float | None
    flags: tuple[str, ...]


@dataclass(frozen=True)
class Mensuration:
    """Measures trees against one cloud's ground and edge."""

    xyz: Floats
    terrain: Terrain
    footprint: shapely.Polygon
    density: float  # of the scan, in points per m²
    let_through: Floats | None = None  # for each point; see `let_through`

    def place(self, members: list[Ints], stems: list[Stem | None]) -> list[PlacedTree]:
        """Trees numbered from 1 in the order given."""
        if not members:
            return []
        shapely.prepare(self.footprint)
        # A tree grown from its stem holds no neighbour's branch, so its highest point is its own.
        tops = [
            self.xyz[own[(highest if stem else _top_from_above)(rows_of(self.xyz, own))]]
            for own, stem in zip(members, stems, strict=True)
        ]
        places = [top if s is None else s.centre for top, s in zip(tops, stems, strict=True)]
        floors, trusted = self._ground_under(np.array(places)[:, :2], members, stems)
        return [
            PlacedTree(at + 1, own, places[at][:2], tops[at], floors[at], trusted[at], stems[at])
            for at, own in enumerate(members)
        ]

    def _ground_under(
        self, positions: Floats, members: list[Ints], stems: list[Stem | None]
    ) -> tuple[Floats, Mask]:
        floors, trusted = self.terrain.elevation(positions), self.terrain.trusted(positions)
        rings, broken = self.terrain.around(positions)
        for at in np.flatnonzero(broken & [stem is None for stem in stems]):
            # By a cliff, a tree stands on the highest level that its upper crown is above.
            beneath = rings[at][rings[at] < np.quantile(self.xyz[members[at], 2], 0.9)]
            if len(beneath):
                floors[at] = np.median(beneath[beneath > beneath.max() - 5])
            trusted[at] = False
        return floors, trusted

    def measure(self, tree: PlacedTree) -> Tree:
        own, stem, points = tree.members, tree.stem, rows_of(self.xyz, tree.members)
        base = min(max(crown_base(points), tree.floor), tree.top[2])
        if stem:
            outline = outline_of(rows_of(points[:, :2], points[:, 2] >= base))
        else:  # the outermost echoes lie half their spacing inside the crown
            outline = outline_of(points[:, :2], margin=min(0.5 / np.sqrt(self.density), 0.5))
        dbh = 2 * stem.radius if stem and stem.fit else None
        flags = {
            "edge": not self.footprint.contains(outline),
            "few_points": len(own) < FEWEST_POINTS,
            "height_uncertain": not tree.floor_trusted,
            "dbh_from_taper": stem and stem.fit and stem.fit.from_taper,
            "dbh_doubtful": dbh and not _can_belong(dbh, tree.height),
        }
        shows_base = len(own) >= FEWEST_POINTS and (stem or self._is_seen_past(own, base))
        return Tree(
            **vars(tree),
            dbh_cm=dbh and 100 * dbh,
            outline=outline,
            crown_base=float(base - tree.floor) if shows_base else None,
            flags=tuple(flag for flag, raised in flags.items() if raised),
        )

    def _is_seen_past(self, own: Ints, base: float) -> bool:
        """From above, a crown's end can be told from its shadow only if pulses went on past it."""
        share = np.mean(self.xyz[own, 2] < base)
        if self.let_through is not None:
            share += self.let_through[own].mean()
        return bool(share >= max(_LEAST_LET_THROUGH, 5 / len(own)))


def _can_belong(dbh: float, height: float) -> bool:
    """In metres: between the stoutest trees of that DBH, giants included, and the slenderest."""
    return bool(min(20 * dbh, 12 * np.sqrt(dbh)) < height < 200 * dbh)


def let_through(xy: Floats, heights: Floats) -> Floats:
    """For each point, the share of the echoes in its square metre that come from the floor."""
    column, count = grid_cells(xy, 1.0)
    return (np.bincount(column, heights < _UNDERGROWTH, count) / np.bincount(column))[column]


def _top_from_above(points: Floats) -> int:
    """The highest point near the middle of the upper crown; its rim may hold a neighbour's branch."""
    weights = np.exp((points[:, 2] - points[:, 2].max()) / _UPPER_CROWN)
    offsets = np.square(points[:, :2] - weights @ points[:, :2] / weights.sum()).sum(axis=1)
    central = points[np.argmax(points[:, 2] - _OFF_CENTRE_COST * offsets), :2]
    near = np.flatnonzero(np.square(points[:, :2] - central).sum(axis=1) < _TOP_RADIUS**2)
    return int(near[highest(points[near])])


def crown_base(points: Floats, thickness: float = 0.5) -> float:
    """The z where the crown ends, going down from its widest layer to the first long bare run."""
    lowest = points[:, 2].min()
    layer = ((points[:, 2] - lowest) / thickness).astype(np.int64)
    counts = np.bincount(layer)
    offsets = points[:, :2] - rows_of(group_means(points[:, :2], layer, len(counts)), layer)
    widths = np.sqrt(np.bincount(layer, np.square(offsets).sum(axis=1)) / counts.clip(min=1))
    if widths.max() == 0:
        return float(lowest)
    # A few echoes from dead branches or a neighbour make a layer wide, but no crown.
    widths[counts < 0.1 * np.median(counts[widths >= 0.35 * widths.max()])] = 0
    leafy = np.flatnonzero(widths >= 0.35 * widths.max())
    leafy = leafy[leafy <= np.argmax(widths * np.sqrt(counts))]
    bare_runs = np.flatnonzero(np.diff(leafy) * thickness > 2.5)
    if len(leafy) == 0:
        return float(lowest)
    return float(points[layer == leafy[bare_runs[-1] + 1 if len(bare_runs) else 0], 2].min())


def outline_of(
    xy: Floats, cell: float = 0.2, tightness: float = 0.5, margin: float = 0.0
) -> shapely.Polygon:
    """A polygon around the points, that follows their wider bays. Never empty."""
    reach = np.sqrt(sum(np.square(axis - axis.mean()) for axis in xy.T))
    outermost = xy[group_argmin(-reach, *grid_cells(xy - xy.min(axis=0), cell))]
    corners = shapely.linestrings(np.vstack([outermost, outermost[:1]]))  # quicker than points
    hull = shapely.concave_hull(corners, ratio=tightness)
    if hull.area < 0.01:
        return hull.buffer(max(margin, 0.1), quad_segs=2)
    # Among evenly spread points the hull cuts narrow slits, which growing and shrinking closes.
    closed = hull.buffer(3 * cell + margin, quad_segs=3).buffer(-3 * cell, quad_segs=3)
    if margin < cell / 4:  # rounding has cut its corners
        closed = closed.union(hull)
    largest = max(shapely.get_parts(closed), key=lambda part: part.area)
    return shapely.Polygon(largest.exterior).simplify(cell / 10)
