"""The learner: features that travel, folds by place, and figures that come true."""

import shutil
from dataclasses import replace

import laspy
import numpy as np
import pyproj
import pytest
import torch

from silvakey import engine
from silvakey.engine import load_model
from silvakey.engine.classification.canopy import BY_STRIP, STRIPS_MIXED, crown_measures
from silvakey.engine.classification.classifier import Classifier
from silvakey.engine.classification.experts import Standardiser
from silvakey.engine.classification.groups import Groups
from silvakey.engine.classification.inputs import Input
from silvakey.engine.classification.model_file import save_model
from silvakey.engine.contract.edits import AcceptGuesses
from silvakey.engine.core.cloud import Cloud
from silvakey.engine.training.learner import Block, Learner, block_shares
from silvakey.engine.training.places import folds_by_place
from silvakey.engine.workflows.plot.run import Run
from silvakey.engine.workflows.plot.samples import samples_of
from silvakey.engine.workflows.train.adapting import teach_model
from silvakey.engine.workflows.train.tree_sets import trees_of_runs
from silvakey.tests.support import rows_of


@pytest.mark.parametrize("seed", range(3))
def test_the_statistics_of_groups_are_those_of_each_alone(seed):
    rng = np.random.default_rng(seed)
    group, (first, second) = rng.integers(1, 6, 300), rng.normal(0, 9, (2, 300))
    groups = Groups(group, 6).where(second > -5)
    assert np.isnan([groups.mean(first)[0], groups.quantiles(first, [0.5])[0, 0]]).all()
    for number in range(1, 6):
        own = (group == number) & (second > -5)
        assert groups.quantiles(first, [0, 1])[:, number].tolist() == [
            min(first[own]),
            max(first[own]),
        ]
        assert groups.spread(first)[number] == pytest.approx(first[own].std())
        expected = np.corrcoef(first[own], second[own])[0, 1]
        assert groups.correlation(first, second)[number] == pytest.approx(expected)


@pytest.mark.parametrize("told_by", ["strip", "gps_time"])
def test_a_flight_strips_gain_changes_no_measure_by_strip(told_by):
    rng = np.random.default_rng(0)
    xy, strip = rng.uniform(-4, 4, (900, 2)), rng.integers(1, 3, 900)
    xyz, echoes = np.column_stack([xy, 20 - 2 * np.hypot(*xy.T)]), rng.integers(10, 90, 900)
    told = {"strip": strip, "gps_time": 600.0 * strip + rng.random(900)}[told_by]
    plain, gained = (
        crown_measures(
            Cloud(xyz, {told_by: told, "intensity": values}),
            np.zeros(900, int),
            np.array([[0, 0, 20]]),
        )[0]
        for values in (echoes, echoes * np.where(strip == 1, 3, 1))
    )
    assert gained[BY_STRIP] == pytest.approx(plain[BY_STRIP], abs=1e-4)
    assert np.abs(gained - plain)[STRIPS_MIXED].max() > 0.2


@pytest.mark.parametrize("pulses_per_time", [1, 10])
def test_the_gap_between_echoes_is_measured_only_where_times_tell_pulses_apart(pulses_per_time):
    xy = np.random.default_rng(0).uniform(-3, 3, (200, 2)).repeat(2, axis=0)
    xyz = np.column_stack([xy, 20 - np.hypot(*xy.T) - np.tile([0, np.e], 200)])
    echoes = {"return_number": np.tile([1, 2], 200), "return_count": np.full(400, 2)}
    cloud = Cloud(xyz, echoes | {"gps_time": np.arange(400) // (2 * pulses_per_time) / 1e3})
    log_gap = crown_measures(cloud, np.zeros(400, int), np.array([[0, 0, 20]]))[0, 122]
    assert log_gap == pytest.approx(1 if pulses_per_time == 1 else np.nan, nan_ok=True)


def test_a_missing_feature_is_estimated_from_the_others():
    features = torch.randn(2000, 3, generator=torch.Generator().manual_seed(0))
    features[:, 1] = 50 - 4 * features[:, 0]
    standardiser = Standardiser()
    standardiser.fit(features)
    filled = standardiser(torch.tensor([[1, torch.nan, 2]]))
    assert filled[0].tolist() == pytest.approx([1, -0.9, 2], abs=0.08)


def test_validation_drops_a_block_of_noise_and_keeps_one_that_helps():
    rng, labels = np.random.default_rng(0), np.arange(400) % 2
    evidence = rng.normal(size=(3, 400)) + np.outer([1, 0, 1], 2 * labels - 1)
    shares = block_shares(np.stack([-evidence, evidence], axis=2), labels)
    assert shares[1] == 0 and shares[[0, 2]] == pytest.approx([0.5, 0.5], abs=0.12)


def test_features_that_learnt_a_tree_by_heart_do_not_score_it():
    labels, known = np.arange(60) % 2, np.arange(60) < 40
    noise = np.random.default_rng(0).normal(size=(60, 30)).astype(np.float32)
    by_heart = np.column_stack([labels] * 5).astype(np.float32)
    blocks = {
        "own": Block.of(noise, slice(None), Input()),
        "base": Block.of(by_heart, slice(None), Input(), barred=known),
    }
    folds = [np.arange(60) // 2 % 3 == fold for fold in range(3)]
    opinions = Learner(blocks, labels, 2, 0 * labels).held_out_opinions(folds, lambda _: None)
    right = opinions.sum(axis=0).argmax(axis=1) == labels
    assert right[~known].all() and right[known].mean() < 0.7


def scattered(centres):
    """Twenty trees of two species about each centre."""
    rng, count = np.random.default_rng(0), 20 * len(centres)
    positions = np.repeat(centres, 20, axis=0) + rng.uniform(-15, 15, (count, 2))
    plots = [str(at // 20) for at in range(count)]
    return positions, plots, list(rng.integers(2**40, size=(count, 40))), np.arange(count) % 2


def test_neighbouring_plots_are_left_out_together():
    folds = folds_by_place(*scattered([[0, 0], [60, 0], [3000, 0], [3000, 70], [0, 900]]), 10)
    by_plot = [set(fold) for fold in folds.fold.reshape(5, 20)]
    assert by_plot[0] == by_plot[1] != by_plot[2] == by_plot[3] and len(set(folds.fold)) == 3
    assert not folds.local
    near = folds_by_place(*scattered([[0, 0], [60, 0]]), 10)
    assert near.local and near.split == "by plot"


@pytest.mark.parametrize("seed", [None, 0])
def test_copies_share_their_fold_wherever_they_claim_to_stand(seed):
    positions, plots, marks, labels = scattered([[0, 0], [5000, 0]])
    folds = folds_by_place(positions, plots, marks[:20] * 2, labels, 10, seed)
    assert (folds.fold[:20] == folds.fold[20:]).all() and len(set(folds.fold)) > 1 and folds.local


def learnt_from(*runs):
    labelled = trees_of_runs(runs[0].folder, runs).without_lone_trees()
    return teach_model(labelled, None, lambda _: None).model


@pytest.fixture(scope="module")
def unmeasured(data, tmp_path_factory):
    out = tmp_path_factory.mktemp("unmeasured") / "run"
    engine.segment(data / "vercors/clouds/Verc-01-1.laz", out=out)
    return out


def test_one_plot_under_two_names_learns_nothing_from_random_labels(unmeasured, tmp_path):
    runs = [Run(shutil.copytree(unmeasured, tmp_path / name)) for name in ("first", "second")]
    ids = np.random.default_rng(0).permutation([tree.id for tree in runs[0].standing]).tolist()
    for run in runs:
        run.label(ids[::2], "Betula sp.")
        run.label(ids[1::2], "Abies alba")
    model = learnt_from(*runs)
    assert model.species == ["Abies alba", "Betula sp."]
    assert model.card.scores["validation"].accuracy < 0.7


def test_accepted_guesses_teach_but_count_in_no_score(unmeasured, tmp_path):
    run = Run(shutil.copytree(unmeasured, tmp_path / "run"))
    ids = [tree.id for tree in run.standing]
    run.edit(AcceptGuesses([(id, ("Fagus sylvatica", "Abies alba")[id % 2]) for id in ids[10:20]]))
    assert learnt_from(run).card.scores["validation"].accuracy is None
    run.label(ids[:5], "Abies alba")
    run.label(ids[5:10], "Picea abies")
    model = learnt_from(run)
    assert "Fagus sylvatica" in model.species and model.card.scores["validation"].trees == 10


@pytest.fixture(scope="module")
def alpine(chablais, tmp_path_factory):
    """What one measured plot teaches."""
    path = tmp_path_factory.mktemp("alpine") / "m.safetensors"
    engine.train(chablais, from_="pnw-drone", out=path)
    return load_model(path, "cpu")


def named(model, cloud, tmp_path):
    engine.segment(cloud, out=tmp_path / cloud.stem)
    run = Run(tmp_path / cloud.stem)
    return list(Classifier(model).name(samples_of(run, run.standing)))


def test_a_model_of_one_plot_says_so_and_scores_its_trees_as_it_stated(alpine, chablais):
    stated, run = alpine.card.scores["validation"], Run(chablais)
    matches = [m for m in run.matches(as_run=True) if m.tree and not m.field.dead]
    answers = list(Classifier(alpine).name(samples_of(run, [match.tree for match in matches])))
    right = [a.best_guess == m.field.species for a, m in zip(answers, matches, strict=True)]
    assert all(answer.trained_on and answer.held_out for answer in answers)
    assert (len(right), np.mean(right)) == pytest.approx((stated.trees, stated.accuracy), abs=1e-4)
    assert 0.55 < stated.accuracy < 0.95 and alpine.card.learning.local
    assert alpine.card.learning.weights == {"canopy": 1}  # pnw-drone declines such trees


def test_a_model_of_one_plot_is_more_cautious_on_another(alpine, unmeasured):
    run = Run(unmeasured)
    bold = replace(alpine, calibration=replace(alpine.calibration, local=False, most_novelty=None))
    wary = replace(bold, calibration=replace(bold.calibration, local=True))
    sure, unsure = (list(Classifier(m).name(samples_of(run, run.standing))) for m in (bold, wary))
    assert [each.best_guess for each in sure] == [each.best_guess for each in unsure]
    assert np.mean([a.confidence - b.confidence for a, b in zip(sure, unsure, strict=True)]) > 0.08


def test_intensity_in_decibels_is_declined_and_not_misnamed(data, tmp_path):
    scan = laspy.read(data / "chablais/plot.laz")
    scan.intensity = (1000 * np.log10(scan.intensity + 1.0)).astype(np.uint16)
    scan.write(tmp_path / "decibels.laz")
    answers = named(load_model("alps-airborne", "cpu"), tmp_path / "decibels.laz", tmp_path)
    assert {answer.species for answer in answers} == {"unknown"}


def test_another_gain_gives_the_same_species(alpine, chablais, data, tmp_path):
    scan = laspy.read(data / "chablais/plot.laz")
    scan.intensity = scan.intensity * 3
    scan.write(tmp_path / "gained.laz")
    run, forgetful = Run(chablais), replace(alpine, known=type(alpine.known)())
    plain = [a.best_guess for a in Classifier(forgetful).name(samples_of(run, run.standing))]
    assert [a.best_guess for a in named(forgetful, tmp_path / "gained.laz", tmp_path)] == plain
    # This one has lost its returns and flight strips too.
    bare = named(forgetful, data / "awkward/clouds/intensity_x1.5.laz", tmp_path)
    assert np.mean([a.best_guess == b for a, b in zip(bare, plain, strict=True)]) > 0.75


@pytest.mark.parametrize("change", ["normalised", "raised", "reprojected"])
def test_learnt_trees_are_recognised_in_a_changed_cloud(change, alpine, data, tmp_path):
    cloud = data / f"awkward/clouds/learnt_then_{change}.laz"
    if change == "reprojected":
        old, cloud = laspy.read(data / "chablais/plot.laz"), tmp_path / "utm.laz"
        new = laspy.create(point_format=1)
        new.header.scales, new.header.offsets = [0.01] * 3, [3e5, 5e6, 0]
        new.header.add_crs(pyproj.CRS(32632))
        new.x, new.y = pyproj.Transformer.from_crs(2154, 32632, always_xy=True).transform(
            old.x, old.y
        )
        new.z, new.intensity, new.classification = old.z, old.intensity, old.classification
        new.write(cloud)
    recognised = sum(answer.trained_on for answer in named(alpine, cloud, tmp_path))
    assert recognised == pytest.approx(alpine.card.scores["validation"].trees, rel=0.12)


@pytest.mark.parametrize("doubt", ["other_region", "other_forest"])
def test_another_forests_drone_scan_gets_no_species_and_no_confidence(doubt, data, tmp_path):
    model = load_model("pnw-drone", "cpu")
    if doubt == "other_forest":
        model.card = replace(model.card, bounds=[])
    else:
        model.calibration = replace(model.calibration, most_novelty=None)
    answers = named(model, data / "unlabelled/same_site_uas.laz", tmp_path)
    assert {answer.species for answer in answers} == {"unknown"}
    assert max(answer.confidence for answer in answers) < 0.55
    assert (doubt,) in {answer.doubts for answer in answers}


def test_the_alpine_model_names_another_survey_as_its_card_says(chablais):
    model, run = load_model("alps-airborne", "cpu"), Run(chablais)
    matches = [m for m in run.matches(as_run=True) if m.tree and not m.field.dead]
    answers = list(Classifier(model).name(samples_of(run, [match.tree for match in matches])))
    right = [a.best_guess == m.field.species for a, m in zip(answers, matches, strict=True)]
    assert np.mean(right) == pytest.approx(model.card.scores["test"].accuracy, abs=0.05)
    assert not any(answer.trained_on for answer in answers)
    assert np.mean([not answer.declined for answer in answers]) > 0.3


def test_a_bundled_model_sends_nobody_to_the_plots_that_it_learnt_from(data, tmp_path):
    plot = data / "chablais"
    engine.classify(
        plot / "plot.laz", model="alps-airborne", field=plot / "field.csv", out=tmp_path
    )
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Verc-" not in page
    assert "Let it learn from your sheet" in page


def test_the_alpine_model_names_no_canadian_maple_though_the_scan_has_no_place(data, tmp_path):
    answers = named(load_model("alps-airborne", "cpu"), data / "airborne/smaple.laz", tmp_path)
    assert {answer.species for answer in answers} == {"unknown"}


def test_a_model_that_nobody_checked_names_a_plot_only_on_the_users_word(run, tmp_path):
    model, stored = load_model("simulated-demo", "cpu"), Run(run)
    model.calibration = replace(model.calibration, most_novelty=None)
    alone, vouched = (
        list(Classifier(model, site).name(samples_of(stored, stored.standing[:8])))
        for site in ((), model.species)
    )
    assert {(each.species, each.doubts) for each in alone} == {("unknown", ("unchecked",))}
    assert [each.species for each in vouched] == [each.best_guess for each in alone]


def test_whole_trees_give_logits_and_half_precision_hardly_changes_them(trees, tmp_path):
    model, rows = load_model("simulated-demo", "cpu"), rows_of(trees)[:12]
    scans = [laspy.read(trees.parent / row["file"]) for row in rows]
    whole = [np.column_stack([scan.xyz, scan.intensity]) for scan in scans]
    logits = model.tree_logits(whole)
    guesses = [model.species[at] for at in logits.argmax(axis=1)]
    assert (
        np.mean([guess == row["species"] for guess, row in zip(guesses, rows, strict=True)]) > 0.9
    )
    assert 0 < np.abs(model.tree_logits(whole, views=3) - logits).mean() < 1
    save_model(model, tmp_path / "half.safetensors", half=True)
    halved = load_model(tmp_path / "half.safetensors", "cpu").tree_logits(whole)
    assert 0 < np.abs(halved - logits).max() < 0.02
