"""Finding stems: DBSCAN in horizontal slices, again to stack the slices' sections, then cylinders."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from ..core.arrays import (
    Floats,
    Ints,
    Mask,
    group_means,
    group_members,
    renumbered,
    rows_of,
    voxelise,
)
from .clustering import dbscan
from .cylinders import Cylinder, search_cylinder
from .method import Vegetation
from .spreads import Spreads
from .stem import BREAST_HEIGHT, Stem, stem_points
from .tracing import STEP, Bark, stem_through

_POINTS_AT_ONCE = 100_000
_MOST_IN_A_CLUMP = 4


@dataclass(frozen=True)
class StemFinder:
    """Lengths are metres, and heights are above ground."""

    band: tuple[float, float] = (0.3, 7.0)
    voxel: float = 0.04
    slice: float = 0.3
    eps: float = 0.1  # within a slice; at least twice the points' spacing
    uprightness: float = 0.75
    link: float = 0.22  # sideways, between sections of one stem
    shortest: float = 1.5  # shrubs have no upright run this long
    rooted: float = 1.2  # a run that starts higher is a branch, unless it is long and straight
    shortest_unrooted: float = 3.0
    steepest_lean: float = 1.0  # 45°

    def find(self, vegetation: Vegetation) -> list[Stem]:
        low = (vegetation.heights > self.band[0]) & (vegetation.heights < self.band[1])
        voxels, voxel = voxelise(rows_of(vegetation.xyz, low), self.voxel)
        if len(voxels) < 50:
            return []
        heights = group_means(vegetation.heights[low, None], voxel, len(voxels))[:, 0]
        upright, spacing = self._upright(voxels)
        if not upright.any():
            return []
        points = np.column_stack([voxels, heights])[upright]
        sections, section = self._sections(points, spacing)
        stack = self._stacks(sections)
        stacks = zip(
            group_members(stack), group_members(np.append(stack, -1)[section]), strict=True
        )
        runs = [(sections[own], points[members, :3]) for own, members in stacks]
        runs = [run for run in runs if np.ptp(run[0][:, 3]) > 2 * self.slice]
        if not runs:
            return []
        above = voxelise(rows_of(vegetation.xyz, vegetation.heights >= self.band[1]), self.voxel)[0]
        bark = Bark(np.vstack([voxels, above]))
        stems: list[Stem] = []
        for own, members in sorted(runs, key=lambda run: -len(run[1])):
            stems += self._stems_in(own, members, bark, stems)
        return _distinct(stems)

    def _upright(self, voxels: Floats) -> tuple[Mask, float]:
        """Voxels on an upright surface or line, as bark is and leaves are not; and their spacing."""
        index, scores, spacings = KDTree(voxels, balanced_tree=False), [], []
        for part in np.array_split(voxels, len(voxels) // _POINTS_AT_ONCE + 1):
            distances, nearest = index.query(part, 20, workers=-1)
            spreads = Spreads.of(voxels, nearest)
            least, middle, most = spreads.variances
            # How far the neighbourhood extends vertically, against the most in any direction.
            reach = spreads.upright_variance(0.02 * most + 1e-12)
            line = spreads.steepness(2) * (middle < 0.5 * most)
            sheet = np.sqrt(reach / (middle + 1e-12)) * (least < 0.3 * middle)
            # Clean bark counts even where it leans far.
            leaning = (least < 0.1 * middle) & (spreads.steepness(0) < 0.72)
            scores.append(np.maximum.reduce([line - 0.15, sheet, leaning]))
            spacings.append(distances[:, 2])
        upright = np.concatenate(scores) > self.uprightness
        return upright, float(np.median(np.concatenate(spacings)[upright])) if upright.any() else 0

    def _sections(self, points: Floats, spacing: float) -> tuple[Floats, Ints]:
        """Rows of x, y, z, height, radius and points, for clusters that fill their slice.

        Also each point's row, or -1.
        """
        level = np.floor(points[:, 3] / self.slice)
        eps = float(np.clip(1.5 * spacing, self.eps, 2 * self.eps))
        cluster = dbscan(np.column_stack([points[:, :2], level]), eps, min_samples=3) + 1
        count = int(cluster.max()) + 1
        centres = group_means(points, cluster, count)
        offsets = points - centres[cluster]
        spreads = np.column_stack([np.hypot(offsets[:, 0], offsets[:, 1]), offsets[:, 3] ** 2])
        radii, variances = group_means(spreads, cluster, count).T
        filling = np.sqrt(variances) > 0.15 * self.slice
        filling[0] = False  # DBSCAN's noise
        rows = np.column_stack([centres, radii, np.bincount(cluster)])[filling]
        return rows, np.where(filling, np.cumsum(filling) - 1, -1)[cluster]

    def _stacks(self, sections: Floats) -> Ints:
        # Squashed, so that a stem stays linked across one hidden slice.
        places = sections[:, :3] * [1, 1, 0.25]
        stack = dbscan(places, self.link, min_samples=2)
        # A stem that leans far moves on by more than the link with each slice.
        loose = (stack < 0) | (np.bincount(stack + 1)[stack + 1] < 4)
        leaning = dbscan(places[loose], self.link + self.slice / 2, min_samples=2)
        stack[loose] = np.where(leaning < 0, -1, leaning + len(sections))
        return renumbered(stack)

    def _stems_in(
        self, sections: Floats, points: Floats, bark: Bark, known: list[Stem]
    ) -> list[Stem]:
        """The stems of one stack: twins that touch make a single one."""
        heights = sections[:, 3]
        floor = float(np.median((sections[:, 2] - heights)[heights < heights.min() + 1]))
        axis, trusted = self._axis_through(sections, floor)
        near = [s for s in known if np.hypot(*(s.centre - axis.centre)[:2]) < s.radius + 8]
        stems: list[Stem] = []
        for _ in range(_MOST_IN_A_CLUMP):
            left = points[stem_points(points, near + stems, clearance=0.04) < 0]
            if len(left) < max(12, 0.15 * len(points)):
                return stems
            traces = self._traces(axis, left, bark, floor)
            stem = next((s for s in traces if self._is_stem(s, trusted, near + stems)), None)
            if stem is None:
                break
            stems.append(stem)
        if stems or not trusted or len(left) < len(points) / 2:
            return stems
        length = min(heights.max(), heights.min() + 2) - BREAST_HEIGHT
        return [Stem(axis.centre, axis.lean, axis.radius, length)]

    def _axis_through(self, sections: Floats, floor: float) -> tuple[Cylinder, bool]:
        """At breast height, and whether the run is long and straight enough to be a stem unfitted."""
        heights = sections[:, 3]
        rooted = heights.min() < self.rooted
        # The foot decides the axis: higher up, a stem may fork or bend.
        foot = sections[heights < heights.min() + 2.0] if rooted else sections
        rise, weights = foot[:, 2] - floor - BREAST_HEIGHT, np.sqrt(foot[:, 5:])
        design = np.column_stack([rise, np.ones(len(foot))])
        lean, xy = np.linalg.lstsq(design * weights, foot[:, :2] * weights)[0]
        wobble = np.median(np.linalg.norm(foot[:, :2] - xy - np.outer(rise, lean), axis=1))
        radius = float(np.average(foot[:, 4], weights=foot[:, 5]))
        length = len(np.unique(np.floor(heights / self.slice))) * self.slice
        long = length >= (self.shortest if rooted else self.shortest_unrooted)
        straight = max(np.hypot(*lean) / 0.6, wobble / 0.2) * (1 if rooted else 2.5) <= 1
        return Cylinder(np.append(xy, floor + BREAST_HEIGHT), lean, radius), bool(long and straight)

    def _traces(self, axis: Cylinder, points: Floats, bark: Bark, floor: float) -> Iterator[Stem]:
        """From each height in turn at which a cylinder fits these points."""
        steps = np.round((points[:, 2] - axis.centre[2]) / STEP).astype(np.int64)
        for step, members in enumerate(group_members(steps)):
            if len(members) < 8:
                continue
            guess = axis.at(axis.centre[2] + step * STEP)
            across = guess.aligned(points[members])[:, :2]
            middle = np.median(across, axis=0)
            guess = replace(guess, centre=guess.centre + middle @ guess.axes[:2]).at(
                guess.centre[2]
            )
            reach = 1.2 * np.quantile(np.linalg.norm(across - middle, axis=1), 0.9) + 0.1
            around = bark.section(guess, reach)
            seed = search_cylinder(guess, around, points[members])
            if seed:
                yield stem_through(bark.traced(seed, floor), floor)

    def _is_stem(self, stem: Stem, trusted: bool, others: list[Stem]) -> bool:
        assert stem.fit is not None
        lean, rises = np.hypot(*stem.lean), stem.fit.sections[:, 2]
        if lean > self.steepest_lean or any(_overlap(stem, other) for other in others):
            return False
        evidence = len(rises) + stem.fit.crisp + trusted
        if rises[0] < STEP / 2:
            return evidence >= 5 or (trusted and stem.fit.crisp > 0)
        # With its foot hidden it may be a limb, which leans out from another stem.
        foot = stem.profile(stem.centre[2] + np.linspace(0, rises[0], 8))[:, :3]
        forks = (stem_points(foot, others, clearance=0.1 + stem.radius) >= 0).any()
        return evidence >= 6 and lean < 0.25 and not forks


def stems_of_trees(vegetation: Vegetation, labels: Ints) -> dict[int, Stem]:
    """The thickest stem of each tree, for trees that were cut out without looking at stems."""
    stems = sorted(StemFinder().find(vegetation), key=lambda stem: stem.radius)
    low = (vegetation.heights < 3 * BREAST_HEIGHT) & (labels >= 0)
    feet = group_members(stem_points(vegetation.xyz[low], stems))
    return {
        int(np.bincount(labels[low][foot]).argmax()): stem
        for foot, stem in zip(feet, stems, strict=False)
        if len(foot)
    }


def _overlap(one: Stem, other: Stem) -> bool:
    """At breast height: they are then sides or forks of one stem."""
    gap = np.hypot(*(one.centre - other.centre)[:2])
    return bool(gap < max(0.55 * (one.radius + other.radius), one.radius, other.radius))


def _distinct(stems: list[Stem]) -> list[Stem]:
    """Without the unfitted stems that stand right by another, which are its hanging branches."""
    kept = [stem for stem in stems if stem.fit]
    for stem in sorted((s for s in stems if not s.fit), key=lambda stem: -stem.radius):
        if all(
            np.hypot(*(stem.centre - o.centre)[:2]) - o.radius > (0.9 if o.fit else 0.35)
            for o in kept
        ):
            kept.append(stem)
    return kept
