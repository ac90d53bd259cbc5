"""The quick array routines against slow, plain ones."""

import numpy as np
import pytest

from silvakey.engine.core.arrays import grid_cells, lexical_order, renumbered, stable_order
from silvakey.engine.segmentation import modes
from silvakey.engine.segmentation.ground import _without_spikes
from silvakey.engine.segmentation.spreads import Spreads
from silvakey.engine.segmentation.terrain import Terrain


@pytest.mark.parametrize("count", [0, 1, 2, 1024, 70_000])
@pytest.mark.parametrize("reach", [3, 2**31, 2**62])
def test_stable_order(count, reach):
    keys = np.random.default_rng(count).integers(-reach, reach, count)
    assert np.array_equal(stable_order(keys), np.argsort(keys, kind="stable"))


@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_lexical_order_with_ties_and_both_zeros(kind):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(2, 5000)).round(0).astype(kind) * kind(0.1)
    marks = rng.integers(0, 65535, 5000, np.uint16)
    assert np.signbit(x[x == 0]).any()
    assert np.array_equal(lexical_order(x, y, marks), np.lexsort([marks, y, x]))


@pytest.mark.parametrize("axes", [1, 2, 3, 12])
@pytest.mark.parametrize("reach", [3, 300, 3e7])
def test_cells_are_numbered_in_order_however_full_the_grid(axes, reach):
    rng = np.random.default_rng(axes)
    steps = rng.integers(-reach, reach, (5000, axes))[rng.integers(0, 5000, 40_000)]
    occupied, expected = np.unique(steps, axis=0, return_inverse=True)
    cell, count = grid_cells((steps + rng.uniform(0.01, 0.99, steps.shape)) * 0.5, 0.5)
    assert count == len(occupied)
    assert np.array_equal(cell, expected.ravel())


def test_renumbered():
    assert renumbered(np.array([900, -3, 4, 900])).tolist() == [1, -1, 0, 1]
    assert renumbered(np.array([-1, -1])).tolist() == [-1, -1]


def test_spreads_are_lapacks():
    rng = np.random.default_rng(0)
    turns = np.linalg.qr(rng.normal(size=(3000, 3, 3)))[0]
    sets = (rng.normal(size=(3000, 20, 3)) * [0.01, 0.1, 0.6]) @ turns + 500
    spreads = Spreads.of(sets.reshape(-1, 3), np.arange(60_000).reshape(-1, 20))
    covariances = np.array([np.cov(each.T, bias=True) for each in sets])
    variances, axes = np.linalg.eigh(covariances)
    np.testing.assert_allclose(spreads.variances.T, variances, atol=1e-10)
    for axis in (0, 2):
        np.testing.assert_allclose(spreads.steepness(axis), np.abs(axes[:, 2, axis]), atol=1e-4)
    upright = 1 / np.linalg.inv(covariances + 0.01 * np.eye(3))[:, 2, 2]
    np.testing.assert_allclose(spreads.upright_variance(np.full(3000, 0.01)), upright)


def test_repeated_points_have_no_spread():
    spreads = Spreads.of(np.ones((5, 3)), np.arange(5)[None])
    assert spreads.variances.tolist() == [[0], [0], [0]]
    assert spreads.steepness(2) == 0


def test_spikes_go_from_the_ground_even_where_one_hides_another():
    rng = np.random.default_rng(0)
    xy = rng.uniform(0, 40, (3000, 2))
    rises = np.where(rng.random(3000) < 0.1, rng.uniform(1, 6, 3000), 0)
    ground = _without_spikes(np.column_stack([xy, xy @ [0.3, -0.2] + rises]), 0.3)
    assert np.abs(ground[:, 2] - ground[:, :2] @ [0.3, -0.2]).max() < 1e-9
    assert len(ground) > 0.98 * (rises == 0).sum()
    planes = Terrain(ground, "filter").planes(np.array([[20.0, 10.0]]))
    np.testing.assert_allclose(np.ravel(planes[:3]), [4, 0.3, -0.2], atol=0.01)


@pytest.mark.parametrize("side", [8, 400])
def test_a_walker_moves_to_the_weighted_mean_of_its_cylinder(side):
    rng = np.random.default_rng(side)
    points, weights = rng.uniform(0, side, (600, 3)) * [1, 1, 10 / side], rng.random(600)
    windows = rng.uniform(0.05, 0.3, (3, 600)) * [[side], [20], [20]]
    walkers = points.T.copy()
    modes._shift(walkers, windows, *modes._field_of(points, weights))
    offsets, (radius, up, down) = points - points[:, None], windows[..., None]
    inward = (1 - np.square(offsets[..., :2]).sum(-1) / radius**2).clip(min=0)
    says = inward**2 * ((offsets[..., 2] + down) * (up - offsets[..., 2])).clip(min=0) * weights
    np.testing.assert_allclose(walkers.T, says @ points / says.sum(1, keepdims=True))
