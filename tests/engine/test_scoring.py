"""Alignment, matching, the metrics and the report."""

import html
import os
import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import openpyxl
import pyogrio
import pytest
from sklearn import metrics

from silvakey import engine
from silvakey.engine import InputError
from silvakey.engine.clouds.writing import write_cloud
from silvakey.engine.field.alignment import align
from silvakey.engine.field.coverage import Coverage
from silvakey.engine.field.matching import match_trees
from silvakey.engine.field.truth import Circle, FieldTree, Truth
from silvakey.engine.jobs.answers import Naming
from silvakey.engine.jobs.run_store import TreeRecord
from silvakey.engine.report.metrics import Outcomes, score_species
from silvakey.engine.runs.run import Run
from silvakey.engine.tables.writing import write_csv
from silvakey.tests.support import json_of, rows_of, unavailable


def found(id, xy, height, dbh=None):
    xy = list(map(float, xy))
    return TreeRecord(id, 0, 100, "", xy, [*xy, height], xy, xy, [], height, dbh, 10, 5, [])


def random_plot(seed, count=45):
    random = np.random.default_rng(seed)
    xy, heights = random.uniform(-35, 35, (200, 2)), random.uniform(10, 30, 200)
    trees = [found(at + 1, xy[at], heights[at]) for at in range(200)]
    inner = np.argsort(np.hypot(*xy.T))[:count]
    field = [
        FieldTree(
            str(at + 1),
            "Picea abies",
            xy=(xy[at] + random.normal(0, 0.5, 2)).tolist(),
            height=heights[at] + random.normal(),
        )
        for at in inner
    ]
    return field, trees


def rescored(run, tmp_path, rows, **options):
    write_csv(tmp_path / "sheet.csv", list(rows[0]), rows)
    return engine.score(run, field=tmp_path / "sheet.csv", **options).records[0]


@pytest.mark.parametrize("seed", range(8))
def test_a_shifted_and_turned_sheet_is_put_back(seed):
    (field, trees), random = random_plot(seed), np.random.default_rng(seed)
    shift, degrees = random.uniform(2, 8, 2) * random.choice([-1, 1], 2), random.uniform(-8, 8)
    places = np.array([complex(*tree.xy) for tree in field])
    moved = (
        (places - places.mean()) * np.exp(1j * np.radians(degrees))
        + places.mean()
        + complex(*shift)
    )
    truth = align(
        Truth(
            "sheet", [replace(t, xy=[z.real, z.imag]) for t, z in zip(field, moved, strict=True)]
        ),
        trees,
    )
    (alignment,) = truth.alignments
    assert [alignment.dx, alignment.dy] == pytest.approx(-shift, abs=0.4)
    assert alignment.degrees == pytest.approx(-degrees, abs=1.2)
    assert (
        np.mean(
            [bool(m.tree) and str(m.tree.id) == m.field.id for m in match_trees(truth.trees, trees)]
        )
        > 0.9
    )


def test_one_mistyped_position_spoils_nothing(run, stand, tmp_path):
    rows = [row | {"x": row["x"] + 4} for row in stand.field_sheet()]
    rows[0]["y"] *= 1000
    scores = rescored(run, tmp_path, rows)
    assert scores["alignment"]["dx"] == pytest.approx(-4, abs=0.4)
    assert scores["matched"] == scores["field_trees"] == len(rows) - 1


def test_a_right_sheet_stays_and_a_wrong_one_is_refused():
    for seed in range(8):
        field, trees = random_plot(seed)
        assert not align(Truth("sheet", field), trees).alignments[0].applied
        with pytest.raises(InputError, match="no better than chance"):
            align(Truth("sheet", random_plot(seed + 100)[0]), trees)


@pytest.mark.parametrize("seed", range(8))
def test_matching_is_one_to_one_and_blind_to_species_and_order(seed):
    field, trees = random_plot(seed)
    pairs = {m.field.id: m.tree and m.tree.id for m in match_trees(field, trees)}
    ids = [id for id in pairs.values() if id]
    assert len(ids) == len(set(ids)) > 40
    named = [replace(tree, naming=Naming("Abies alba", {"Abies alba": 1})) for tree in trees[::-1]]
    relabelled = [replace(tree, species=str(at % 3)) for at, tree in enumerate(field[::-1])]
    assert {m.field.id: m.tree and m.tree.id for m in match_trees(relabelled, named)} == pairs


def test_size_decides_between_near_trees_and_a_tall_tree_may_lean():
    def matched(field, *trees):
        return match_trees([FieldTree("a", "Picea abies", xy=[0, 0], **field)], trees)[0].tree

    assert matched({"height": 10}, found(1, [0.2, 0], 30), found(2, [1.5, 0], 10)).id == 2
    assert matched({"dbh_cm": 20}, found(1, [0.3, 0], 20, 60), found(2, [1, 0], 20, 21)).id == 2
    assert matched({"height": 35}, found(1, [4.5, 0], 35)) and not matched(
        {"height": 8}, found(1, [4.5, 0], 8)
    )


def test_a_match_with_a_rival_of_another_species_is_no_label():
    field = [
        FieldTree("a", "Picea abies", xy=[0.4, 0], height=20),
        FieldTree("b", "Abies alba", xy=[-0.6, 0], height=20),
    ]
    assert not match_trees(field, [found(1, [0, 0], 20)])[0].certain
    assert match_trees(field[:1], [found(1, [0, 0], 20)])[0].certain


def test_nested_circles_say_which_trees_the_crew_owed():
    truth = Truth(
        "",
        [FieldTree("a", "x", xy=[0, 0], dbh_cm=9)],
        [Circle("", [0, 0], 5, 7), Circle("", [0, 0], 12, 30)],
    )
    coverage = Coverage(truth, None, [])
    cases = [(3, 10), (3, 5), (8, 10), (8, 35), (13, 60)]
    assert [coverage.excuse(found(1, [x, 0], 20, dbh)) for x, dbh in cases] == [
        None,
        "too_small",
        "too_small",
        None,
        "outside",
    ]
    assert [coverage.hectares(dbh) for dbh in (10, 40)] == pytest.approx(
        [np.pi * 25e-4, np.pi * 144e-4], rel=1e-3
    )


@pytest.mark.filterwarnings("ignore:y_pred contains")
@pytest.mark.parametrize("seed", range(10))
def test_metrics_agree_with_scikit_learn(seed):
    random, species = (
        np.random.default_rng(seed),
        ["Picea abies", "Abies alba", "Fagus sylvatica", "Larix decidua"],
    )
    truth = random.choice(species[:3], 60).tolist()
    said = [
        name if random.random() < 0.6 else str(random.choice([*species, "unknown"]))
        for name in truth
    ]
    namings = [Naming(name, {species[0]: 1}, ("torn",) * (name == "unknown")) for name in said]
    scores = score_species([Outcomes(list(zip(truth, namings, strict=True)), missed=species[:2])])
    expected = {
        "overall_accuracy": metrics.accuracy_score(truth, said),
        "balanced_accuracy": metrics.balanced_accuracy_score(truth, said),
        "macro_f1": metrics.f1_score(
            truth, said, labels=sorted({*truth, *said} - {"unknown"}), average="macro"
        ),
        "kappa": metrics.cohen_kappa_score(truth, said),
    }
    for name, value in expected.items():
        low, high = scores["species"]["intervals"][name]
        assert scores["species"][name] == pytest.approx(value) and low < value < high
    assert (
        scores["confusion"]["counts"]
        == metrics.confusion_matrix(truth, said, labels=scores["confusion"]["labels"]).tolist()
    )
    assert scores["found_and_named"] == pytest.approx(expected["overall_accuracy"] * 60 / 62)


def test_every_form_of_the_chablais_sheet_gives_its_matches(chablais, data, tmp_path):
    def pairs(run):
        return {
            (r["field_id"], r["tree_id"], r["field_species"], r["status"])
            for r in rows_of(run / "matches.csv")
            if r["tree_id"]
        }

    run, plain = shutil.copytree(chablais, tmp_path / "run"), json_of(chablais / "report.json")
    assert (plain["field_trees"], plain["dead"]["field_trees"]) == (108, 2)
    assert (
        "declined to name" in (chablais / "report.html").read_text()
        and plain["found_and_named"] == 0
    )
    for sheet in (data / "chablais/sheets").iterdir():
        moved = engine.score(run, field=sheet).records[0]["alignment"]
        assert len(pairs(run) & pairs(chablais)) >= 0.95 * len(pairs(chablais)), sheet
        # The plain sheet is itself about a metre off the tops, so the offset is the difference.
        offset = [moved[key] - plain["alignment"][key] for key in ("dx", "dy", "degrees")]
        assert offset == pytest.approx(
            [-4, 3, -3] if "shifted" in sheet.name else [0, 0, 0], abs=0.5
        )


def test_another_plots_sheet_laid_over_chablais_is_refused(chablais, data, tmp_path):
    rows = [
        row | {"x": 2 * 974_367 - float(row["x"])} for row in rows_of(data / "chablais/field.csv")
    ]
    run = shutil.copytree(chablais, tmp_path / "run")
    with pytest.raises(InputError, match="does not fit this scan"):
        rescored(run, tmp_path, rows)
    assert json_of(run / "report.json") == json_of(chablais / "report.json")


def test_missed_extra_and_sampled_trees(run, stand, tmp_path):
    rows = stand.field_sheet()
    middle = min(
        rows, key=lambda row: np.hypot(row["x"] - 18, row["y"] - 18) + 99 * (row["dbh_cm"] < 30)
    )
    changed = [row for row in rows if row is not middle] + [
        middle | {"tree": 99, "height_m": 5, "dbh_cm": 6}
    ]
    scores = rescored(run, tmp_path, changed)
    assert (scores["matched"], scores["extra"], scores["survey"]) == (len(rows) - 1, 1, "complete")
    assert sum(scores["confusion"]["missed"]) == sum(scores["confusion"]["extra"]) == 1
    assert rescored(run, tmp_path, changed, survey="sample")["detection"]["precision"] == 1
    assert "taken to be a sample" in (run / "report.html").read_text()


def test_stems_and_basal_area_per_hectare(run, stand, tmp_path):
    (tmp_path / "plots.csv").write_text("plot,x,y,radius\n1,18,18,30")
    field = rescored(run, tmp_path, stand.field_sheet(), plots=tmp_path / "plots.csv")["stand"][
        "field"
    ]
    hectares = np.pi * 30**2 / 1e4
    assert sum(row["stems_per_ha"] for row in field) == pytest.approx(
        len(stand.trees) / hectares, rel=0.01
    )
    basal = sum(np.pi * (tree.dbh_cm / 200) ** 2 for tree in stand.trees) / hectares
    assert sum(row["basal_area_m2_per_ha"] for row in field) == pytest.approx(basal, rel=0.01)


def test_a_sheet_of_tree_ids_holds_only_for_its_own_segmentation(run, plot, tmp_path):
    rows = rows_of(run / "trees.csv")
    for columns in (["tree_id", "species"], list(rows[0])):
        write_csv(tmp_path / "sheet.csv", columns, rows[:5])
        assert engine.score(run, field=tmp_path / "sheet.csv").records[0]["matched"] == 5
        with pytest.raises(InputError, match="another segmentation"):
            engine.classify(
                plot,
                model="simulated-demo",
                method="dbscan",
                field=tmp_path / "sheet.csv",
                out=tmp_path / "other",
            )


def test_truth_on_the_points(stand, tmp_path):
    names = sorted({tree.species for tree in stand.trees})
    codes = np.array([0] + [names.index(tree.species) + 1 for tree in stand.trees], np.int32)[
        stand.true_ids
    ]
    write_cloud(stand.cloud, tmp_path / "cloud.laz", True, truth=stand.true_ids, kind=codes)
    write_csv(
        tmp_path / "codes.csv",
        ["code", "species"],
        [{"code": at, "species": n} for at, n in enumerate(names, 1)],
    )
    options = {
        "truth_id": "truth",
        "truth_species": "kind",
        "species_codes": tmp_path / "codes.csv",
    }
    scores = engine.classify(
        tmp_path / "cloud.laz", model="simulated-demo", out=tmp_path / "out", **options
    ).records[0]
    assert scores["matched"] == len(stand.trees) and scores["found_and_named"] > 0.8


def test_users_text_stays_text_everywhere_and_in_a_real_browser(run, stand, tmp_path):
    script, formula, rows = "<script>document.title='ran'</script>", "=1+1", stand.field_sheet()
    rows[0]["species"], rows[1]["species"], rows[2]["tree"] = script, formula, "<img src=x>"
    scores = rescored(run, tmp_path, rows)
    engine.label(run, tree=[1], species=formula)
    assert (
        rows_of(run / "matches.csv")[1]["field_species"]
        == rows_of(run / "trees.csv")[0]["species"]
        == "'=1+1"
    )
    cells = [
        c
        for sheet in openpyxl.load_workbook(run / "report.xlsx")
        for row in sheet
        for c in row
        if c.value == formula
    ]
    assert cells and {cell.data_type for cell in cells} == {"s"}

    browser = shutil.which("chromium") or unavailable("Chromium is not installed")
    quiet = [
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--disable-quic",
    ]
    options = [
        "--headless",
        "--disable-gpu",
        *quiet,
        f"--user-data-dir={tmp_path / 'profile'}",
        *["--no-sandbox"] * (os.geteuid() == 0),
    ]
    page = subprocess.run(
        [browser, *options, "--dump-dom", (run / "report.html").as_uri()],
        capture_output=True,
        text=True,
        check=True,
    ).stdout
    assert (
        "<script" not in page and '<img src="x"' not in page and html.escape(script, False) in page
    )
    assert f'id="headline">{scores["found_and_named"]:.0%}<' in page
    assert page.count("<title>Field tree") == len(rows)
    assert not re.search(r'(src|href)="(?!data:)', page)


def test_a_species_has_one_colour_in_the_page_and_the_layer(finished_run):
    colour = Run(finished_run).colours()["Fagus sylvatica"]
    style = pyogrio.raw.read(finished_run / "trees.gpkg", "layer_styles", columns=["styleQML"])[3][
        0
    ][0]
    symbol = re.search(r'value="Fagus sylvatica" label="[^"]*" symbol="(\d+)"', style)[1]
    rgb = re.search(
        rf'name="{symbol}" alpha.*?name="color" value="(\d+),(\d+),(\d+)', style
    ).groups()
    assert "#" + bytes(map(int, rgb)).hex() == colour
    assert (
        f'background: {colour}"></span><i>Fagus sylvatica'
        in (finished_run / "report.html").read_text()
    )
