"""Scans as people have them: structures, wide crowns, odd stems, units, terrain and others' ids."""

import tempfile
from contextlib import closing
from pathlib import Path

import laspy
import numpy as np
import pytest
import rasterio
from pyproj import CRS, Transformer

from silvakey.engine.contract.errors import InputError
from silvakey.engine.contract.jobs.segment_options import SegmentOptions
from silvakey.engine.contract.progress import Progress
from silvakey.engine.contract.wording import Wording
from silvakey.engine.core.cloud import Cloud
from silvakey.engine.io.clouds.scan import open_scan
from silvakey.engine.io.clouds.tree_ids import read_tree_ids
from silvakey.engine.io.clouds.units import parse_unit
from silvakey.engine.io.clouds.writing import write_cloud
from silvakey.engine.segmentation.finding import find_trees, ground_cloud
from silvakey.engine.segmentation.methods.auto import Auto
from silvakey.engine.simulation.stand import ground_at, simulate_stand
from silvakey.engine.simulation.trees import SimulatedTree
from silvakey.engine.workflows.plot.finding import StoreBuilder
from silvakey.engine.workflows.plot.opening import open_plot_scan
from silvakey.engine.workflows.tools.inspection import inspect_cloud

UTM = np.array([530_000, 5_710_000, 0])


def found_in(path, **options):
    """The stored trees, and what the user is told."""
    options = SegmentOptions(**options)
    builder = StoreBuilder(options, open_plot_scan(path, options), Progress())
    with tempfile.TemporaryDirectory() as folder, closing(builder.read(Path(folder))):
        layout, _ = builder.build(Path(folder), None)
    return layout.trees, " ".join(map(Wording(), builder.notices))


def trees_of(xyz, classes=None, method=None, **options):
    cloud = Cloud(xyz, {} if classes is None else {"class": classes.astype(np.uint8)})
    return find_trees(cloud, ground_cloud(cloud, **options), method or Auto(), 2.0).trees


def heights_of(trees):
    return sorted(tree.height for tree in trees)


def saved(xyz, path, **extras):
    write_cloud(Cloud(xyz), path, True, **extras)
    return path


@pytest.fixture(scope="module")
def small():
    return simulate_stand(5, side=30, density=15, slope=0.15)


@pytest.fixture(scope="module")
def awkward(data):
    return data / "awkward/clouds"


def test_buildings_wires_and_towers_are_left_out_by_their_class(awkward):
    path = awkward / "park_classified.laz"
    assert len(found_in(path)[0]) == 6
    assert max(tree.position[1] for tree in found_in(path, ignore_classes=[6, 14])[0]) > 45
    assert not found_in(path, ignore_classes=[5, 6, 14, 15])[0]


def test_a_towers_class_that_is_given_to_foliage_is_not_believed(small):
    mixed = np.where(np.arange(len(small.cloud)) % 3 == 0, 15, 5)
    classes = np.where(small.true_ids == 0, 2, mixed)
    kept = sum(len(tree.members) for tree in trees_of(small.cloud.xyz, classes))
    assert kept > 0.95 * np.sum(small.true_ids > 0)


@pytest.mark.parametrize("density", [4, 15, 100])
def test_roofs_walls_and_wires_are_left_out_by_their_shape(density, small):
    random = np.random.default_rng(density)
    xy = random.uniform([30, 0], [70, 30], (1200 * density, 2))
    z = ground_at(xy, 0.15)
    gabled, flat = (np.abs(xy - [40, 8]) < 5).all(axis=1), (np.abs(xy - [52, 22]) < 4).all(axis=1)
    z[gabled], z[flat] = 315 - 0.7 * np.abs(xy[gabled, 0] - 40), 313
    wall = random.uniform([35, 20, 305.5], [45, 20, 311], (60 * density, 3))
    y = np.tile(np.arange(0, 30, 1.2 / np.sqrt(density)), 3)
    x = np.repeat([62, 63.5, 65], len(y) // 3)
    wires = np.column_stack([x, y, 322 + 0.004 * (y - 15) ** 2 + 1.5 * (x == 63.5)])
    built = np.vstack([np.column_stack([xy, z]), wall, wires])
    trees = trees_of(np.vstack([small.cloud.xyz, built + random.normal(0, 0.02, built.shape)]))
    assert [tree.position for tree in trees if tree.position[0] > 30] == []
    assert len(trees) == len(small.trees)


def test_a_lake_has_no_trees_and_a_thin_scan_is_called_so(awkward, tmp_path):
    lake = laspy.read(awkward / "lake.laz")
    lake.points = lake.points[np.hypot(lake.x - 273385, lake.y - 5274430) < 60]
    lake.write(tmp_path / "lake.laz")
    trees, told = found_in(tmp_path / "lake.laz")
    assert sum(np.hypot(t.xy[0] - 273385, t.xy[1] - 5274430) < 25 for t in trees) <= 1
    assert "too sparse" in told


@pytest.mark.parametrize("above", [345, 400])
def test_a_bank_of_haze_is_no_tree(above, small):
    haze = np.random.default_rng(0).normal([15, 15, above + 3], [4, 4, 1.2], (1500, 3))
    trees = trees_of(np.vstack([small.cloud.xyz, haze]))
    np.testing.assert_allclose(heights_of(trees), heights_of(small.trees), atol=0.6)


@pytest.mark.parametrize("step", [12, 30])
def test_a_cliff_makes_no_giant(step, small):
    xyz = small.cloud.xyz.copy()
    xyz[xyz[:, 0] > small.trees[0].foot[0] - 1, 2] += step
    trees = trees_of(xyz)
    assert max(heights_of(trees)) < 30
    assert {"height_uncertain" in tree.flags for tree in trees} == {True, False}


def domes(radius, height, density):
    random = np.random.default_rng(0)
    pitch = 2.4 * radius
    xy = random.uniform(0, 3 * pitch, (int(density * 9 * pitch**2), 2))
    out = np.linalg.norm(xy % pitch - pitch / 2, axis=1) / radius
    z = height * (0.5 + 0.5 * np.sqrt(1 - out.clip(max=1) ** 2)) - random.exponential(0.3, len(xy))
    return np.column_stack([xy, z * ((out < 1) & (random.random(len(xy)) < 0.8))])


@pytest.mark.parametrize(
    ("radius", "height", "density"), [(2.2, 5, 400), (3, 7, 20), (6, 20, 5), (7, 18, 15)]
)
def test_a_wide_crown_is_one_tree(radius, height, density):
    assert len(trees_of(domes(radius, height, density))) == 9


@pytest.mark.parametrize(("name", "count"), [("orchard", 25), ("wide_broadleaves", 9)])
def test_orchards_and_parks(name, count, awkward):
    assert len(found_in(awkward / f"{name}.laz")[0]) == count


def test_crowns_span_scan_lines_and_a_thin_scan_has_no_more_trees(awkward):
    trees = found_in(awkward / "scan_lines.las")[0]
    assert np.mean([tree.crown_area < 2 for tree in trees]) < 0.2 and len(trees) < 260
    assert len(found_in(awkward / "two_points_per_m2.laz")[0]) < 330


def test_the_crown_size_sets_how_many_trees_there_are(data):
    path = data / "neon/clouds/MLBS_22.laz"
    narrow, usual, wide = (len(found_in(path, crown_size=size)[0]) for size in (0.6, 1, 1.6))
    assert narrow > 1.3 * usual > 1.3 * 1.3 * wide


def test_plots_far_apart_in_one_cloud(small):
    xyz = np.vstack([small.cloud.xyz, small.cloud.xyz + np.array([6000, 8000, 0])])
    assert len(trees_of(xyz)) == 2 * len(small.trees)


@pytest.mark.parametrize(
    ("name", "diameters"),
    [("giant_stems", [50, 100, 150, 200, 280, 400]), ("twins_and_lean", [25] * 6 + [30] * 4)],
)
def test_giants_twins_and_leaning_stems(name, diameters, awkward):
    trees = found_in(awkward / f"{name}.laz")[0]
    np.testing.assert_allclose(sorted(tree.dbh_cm for tree in trees), diameters, rtol=0.03)
    assert not any("dbh_doubtful" in tree.flags for tree in trees)


def lone_stem(dbh_cm, height, hidden=(0, 0), arc=360):
    random = np.random.default_rng(1)
    tree = SimulatedTree(
        "Fagus sylvatica", np.array([5.0, 5, 0]), height, dbh_cm, np.array([0.1, 0])
    )
    bark = tree.bark(random, 900, arc)
    bark = bark[(bark[:, 2] < hidden[0]) | (bark[:, 2] > hidden[1])]
    return np.vstack([random.uniform(0, [10, 10, 0.01], (3000, 3)), bark, tree.foliage(random, 80)])


def test_a_stem_keeps_its_fit_and_taper(tmp_path):
    [tree] = found_in(saved(lone_stem(40, 20, arc=180), tmp_path / "stem.laz"))[0]
    assert tree.stem.radius == pytest.approx(0.2, abs=0.003) and not tree.flags
    assert tree.stem.arc == pytest.approx(180, abs=12)
    assert tree.stem.residual == pytest.approx(0.004, abs=0.002)
    heights, diameters = np.array(tree.stem.taper).T
    assert heights[0] == 1.3 and heights[-1] > 12
    np.testing.assert_allclose(diameters, 40 * (20 - heights) / 18.7, atol=1.5)


def test_a_hidden_breast_height_comes_from_the_taper():
    [tree] = trees_of(lone_stem(40, 20, hidden=(0.7, 1.9)))
    assert tree.dbh_cm == pytest.approx(40, abs=1) and "dbh_from_taper" in tree.flags
    np.testing.assert_allclose(tree.position, [5.13, 5], atol=0.03)


@pytest.mark.parametrize(("dbh_cm", "height"), [(11, 27), (45, 7.5)])
def test_a_dbh_that_cannot_belong_to_its_height_is_flagged(dbh_cm, height):
    [tree] = trees_of(lone_stem(dbh_cm, height))
    assert "dbh_doubtful" in tree.flags


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("float32_in_utm.ply", "northings .* steps of 0.5 m"),
        ("degrees_without_crs.laz", "degrees"),
        ("feet_without_crs.laz", "feet.*--xy-unit"),
        ("heights_in_feet.laz", "vertical unit may be feet.*--z-unit"),
        ("centimetres.laz", "centimetres"),
        ("y_up.ply", "upward axis is y"),
    ],
)
def test_wrong_units_and_axes_are_named(name, cause, awkward):
    with pytest.raises(InputError, match=cause) as refusal:
        found_in(awkward / name)
    assert inspect_cloud(awkward / name, SegmentOptions()).problems == [refusal.value.notice]


def test_a_small_plot_on_its_side_is_refused(small, tmp_path):
    with pytest.raises(InputError, match="upward axis"):
        found_in(saved(small.cloud.xyz[:, [0, 2, 1]] * [1, 1, -1], tmp_path / "side.laz"))


@pytest.mark.parametrize(
    ("scale", "options"),
    [
        ([1 / 0.3048] * 3, {"xy_unit": "feet"}),
        ([1, 1, 1 / 0.3048], {"z_unit": "ft"}),
        ([100, 100, 1], {"xy_unit": "cm", "z_unit": "m"}),
        ([1000] * 3, {"xy_unit": "mm"}),
    ],
)
def test_stated_units_settle_it(scale, options, small, tmp_path):
    trees, told = found_in(saved(small.cloud.xyz * scale, tmp_path / "scaled.laz"), **options)
    np.testing.assert_allclose(heights_of(trees), heights_of(small.trees), atol=0.6)
    ground = ground_at(np.array([tree.xy for tree in trees]) / scale[0], 0.15)
    np.testing.assert_allclose([tree.ground_z / scale[2] for tree in trees], ground, atol=0.1)
    assert not told


def test_units_are_read_as_people_spell_them():
    assert {parse_unit(text).name for text in ("ftUS", "us-ft", "US survey feet")} == {
        "US survey foot"
    }
    with pytest.raises(InputError, match="no unit"):
        parse_unit("furlong")


def test_a_projection_that_keys_spell_out_is_kept(awkward):
    crs = open_scan(awkward / "user_defined_keys.laz").frame.georeference.crs
    to_degrees = Transformer.from_crs(crs, crs.geodetic_crs, always_xy=True)
    assert to_degrees.transform(3_000_000, 0) == pytest.approx((-105.5, 36))


def terrain_raster(path, change=lambda z: z, west=-10):
    """In degrees, while the cloud is in UTM."""
    to_degrees = Transformer.from_crs(25832, 4326, always_xy=True)
    lon, lat = to_degrees.transform(UTM[0] + west, UTM[1] + 45)
    transform = rasterio.Affine(1e-5, 0, lon, 0, -1e-5, lat)
    columns, rows = np.meshgrid(np.arange(80) + 0.5, np.arange(50) + 0.5)
    x, y = to_degrees.transform(*(transform * (columns, rows)), direction="INVERSE")
    z = ground_at(np.column_stack([x.ravel(), y.ravel()]) - UTM[:2], 0.15).reshape(50, 80)
    layout = {"count": 1, "dtype": "float32", "nodata": -9999, "transform": transform}
    with rasterio.open(path, "w", "GTiff", 80, 50, crs=CRS(4326), **layout) as raster:
        raster.write(change(z), 1)
    return path


@pytest.mark.parametrize("change", [lambda z: z, lambda z: z / 0.3048])
def test_a_terrain_model_gives_heights_to_a_scan_without_ground(change, small, tmp_path):
    crowns = saved(small.cloud.xyz[small.true_ids > 0] + UTM, tmp_path / "crowns.laz")
    dtm = terrain_raster(tmp_path / "dtm.tif", change)
    trees, told = found_in(crowns, crs="EPSG:25832", dtm=dtm)
    np.testing.assert_allclose(heights_of(trees), heights_of(small.trees), atol=0.3)
    assert not told and not any("height_uncertain" in tree.flags for tree in trees)


def test_a_terrain_models_faults_are_named(small, tmp_path):
    cloud, dtm = saved(small.cloud.xyz + UTM, tmp_path / "plot.laz"), tmp_path / "dtm.tif"

    def with_dtm(path):
        return found_in(cloud, crs="EPSG:25832", dtm=path)

    trees, told = with_dtm(terrain_raster(dtm, lambda z: np.where(z > 303, -9999, z)))
    np.testing.assert_allclose(heights_of(trees), heights_of(small.trees), atol=0.6)
    assert "has gaps" in told
    for shift, cause in ((47, r"-47\.0 m"), (-3, r"\+3\.0 m")):
        with pytest.raises(InputError, match=f"disagree.*{cause}"):
            with_dtm(terrain_raster(dtm, lambda z, shift=shift: z + shift))
    with pytest.raises(InputError, match="no heights under the scan"):
        with_dtm(terrain_raster(dtm, west=500))
    with pytest.raises(InputError, match="cannot be read as a raster"):
        with_dtm(cloud)


@pytest.mark.parametrize(
    ("first", "none", "kind"),
    [
        (2**62, 0, np.int64),
        (2**63 + 5, 2**64 - 1, np.uint64),
        (-(2**50), -1, np.int64),
        (2.0**40, np.finfo(float).max, float),
        (151_234.5678, np.finfo(float).tiny, float),  # GPS times
    ],
)
def test_long_ids_are_numbered_and_remembered(first, none, kind, small, tmp_path):
    written = np.array([none, *(first + n for n in range(len(small.trees)))], kind)
    path = saved(small.cloud.xyz, tmp_path / "ids.laz", treeID=written[small.true_ids])
    assert np.array_equal(read_tree_ids(open_scan(path), None).ids, small.true_ids)
    trees = found_in(path, method="existing")[0]
    assert [kind(tree.source_id) for tree in trees] == list(written[1:])


def test_ids_that_restart_name_different_trees(small, awkward, tmp_path):
    xyz = np.vstack([small.cloud.xyz, small.cloud.xyz + np.array([30, 0, 4.5])])
    path = saved(xyz, tmp_path / "merged.laz", tree_id=np.tile(small.true_ids, 2))
    assert len(found_in(path, method="existing")[0]) == 2 * len(small.trees)
    trees = found_in(awkward / "ids_restart_per_tile", method="existing")[0]
    assert 124 <= len(trees) <= 136
    assert max(np.ptp(tree.outline, axis=0).max() for tree in trees) < 20


def test_a_dimension_without_a_tree_is_an_error(small, tmp_path):
    path = saved(small.cloud.xyz, tmp_path / "none.laz", treeID=np.full(len(small.cloud), np.nan))
    with pytest.raises(InputError, match="no tree at all"):
        found_in(path, method="existing")
