"""How many small sets of points spread in space. LAPACK takes far longer over 3×3 matrices."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement

import numpy as np

from ..core.arrays import Floats, Ints, slices

_SETS_IN_CACHE = 2048


@dataclass(frozen=True)
class Spreads:
    centres: Floats  # (3, sets)
    covariances: Floats  # (3, 3, sets)

    @classmethod
    def of(cls, points: Floats, sets: Ints) -> Spreads:
        """Each row of `sets` has the places of one set's points."""
        axes = np.ascontiguousarray(points.T)
        centres, sums = np.empty((3, len(sets))), np.empty((3, 3, len(sets)))
        for part in slices(len(sets), _SETS_IN_CACHE):
            around = axes.take(sets[part].T, axis=1)
            centres[:, part] = around.mean(axis=1)
            around -= centres[:, None, part]
            for i, j in combinations_with_replacement(range(3), 2):
                sums[i, j, part] = sums[j, i, part] = np.einsum("kn,kn->n", around[i], around[j])
        return cls(centres, sums / sets.shape[1])

    @cached_property
    def variances(self) -> Floats:
        """Along the principal axes, the least first: the trigonometric roots of the cubic."""
        (xx, xy, xz), (_, yy, yz), (_, _, zz) = self.covariances
        mean = (xx + yy + zz) / 3
        xx, yy, zz = xx - mean, yy - mean, zz - mean
        size = np.sqrt((xx * xx + yy * yy + zz * zz) / 6 + (xy * xy + xz * xz + yz * yz) / 3)
        product = xx * (yy * zz - yz * yz) - xy * (xy * zz - yz * xz) + xz * (xy * yz - yy * xz)
        angle = np.arccos((product / (2 * size * size * size + 1e-300)).clip(-1, 1)) / 3
        least, most = (mean + 2 * size * np.cos(angle + turn) for turn in (2 * np.pi / 3, 0))
        return np.array([least, 3 * mean - least - most, most]).clip(min=0)

    def steepness(self, axis: int) -> Floats:
        """The z of a principal axis, without its sign. It must differ in variance from the others."""
        own, others = self.variances[axis], np.delete(self.variances, axis, axis=0)
        share = self._level_determinant(-own) / ((others - own).prod(axis=0) + 1e-300)
        return np.sqrt(share.clip(0, 1))

    def upright_variance(self, blur: Floats) -> Floats:
        """Along the vertical through the centre, with `blur` added to the variance all round."""
        return (self.variances + blur).prod(axis=0) / self._level_determinant(blur)

    def _level_determinant(self, added: Floats) -> Floats:
        (xx, xy, _), (_, yy, _), _ = self.covariances
        determinant: Floats = (xx + added) * (yy + added) - xy * xy
        return determinant
