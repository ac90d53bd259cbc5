"""What a result says in words, in the terminal, in QGIS's log and at the top of the page."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ..jobs.answers import DOUBTS, Naming
from ..jobs.errors import listing

if TYPE_CHECKING:
    from ..runs.run import Run


def plot_summary(run: Run, scores: dict[str, Any]) -> str:
    counts = Counter(tree.species for tree in run.standing if tree.species)
    species = listing(f"{count} {name}" for name, count in counts.most_common())
    lines = [
        f"{len(run.standing)} {'simulated ' * run.record['simulated']}trees"
        + (f": {species}." if species else ".")
    ]
    if model := run.record["model"]:
        lines.append(f"Named by {model['name']} on {model['device']}.")
    return "\n".join(lines + score_lines(scores))


def score_lines(scores: dict[str, Any]) -> list[str]:
    if "field_trees" not in scores:
        return []
    line = f"{scores['matched']} of {scores['field_trees']} field trees were found"
    share = scores["found_and_named"]
    return [line + ("." if share is None else f"; {share:.0%} were found and rightly named.")]


def plot_warnings(run: Run, scores: dict[str, Any]) -> list[str]:
    record, trees = run.record, list(run.as_run.values())
    warnings = list(record["warnings"])
    if not trees:
        where = "the plot's boundary holds" if run.boundary else "the scan holds"
        warnings.append(
            f"No trees were found: {where} nothing that stands {record['parameters']['min_height']:g} m "
            "over the ground and has enough points to be one. It may be bare ground."
        )
    if record["input"]["crs"] is None and not record["simulated"]:
        unit = record["input"]["xy_unit"] or "metre"
        warnings.append(
            f"The cloud has no coordinate system, so the layers have none, and its unit was taken "
            f"to be the {unit}. Give one with --crs."
        )
    if record["model"] and record["model"]["card"]["simulated"] and not record["simulated"]:
        warnings.append(
            "The model knows only simulated trees. Its species mean nothing for real ones."
        )
    if uncertain := sum("height_uncertain" in tree.flags for tree in trees):
        warnings.append(
            f"{uncertain} trees have no ground points nearby, so their heights are uncertain."
        )
    warnings += decline_warnings([tree.naming for tree in trees if tree.naming])
    warnings += run.truth.notes if run.truth else []
    warnings += left_out_warnings(scores)
    if unplaced := record["unplaced_labels"]:
        labels = listing(f"{each['species']} at {each['x']}, {each['y']}" for each in unplaced)
        warnings.append(
            f"{len(unplaced)} earlier labels fit no tree now, and are kept in run.json: {labels}."
        )
    return warnings


def left_out_warnings(scores: dict[str, Any]) -> list[str]:
    trained_on = scores.get("left_out", {}).get("trained_on")
    return [
        f"{trained_on} trees are left out of the species scores: the model learnt from them."
    ] * bool(trained_on)


def decline_warnings(namings: Sequence[Naming]) -> list[str]:
    declined = sum(naming.declined for naming in namings)
    if 2 * declined <= len(namings):
        return []
    doubts = Counter(doubt for naming in namings for doubt in naming.doubts)
    reasons = ". ".join(f"For {count}, {DOUBTS[doubt]}" for doubt, count in doubts.most_common())
    return [
        f"The model declined to name {declined} of {len(namings)} trees. {reasons}. To adapt it to "
        "this forest and scanner, label ten trees of each species in the dock and press Learn, or "
        "classify a plot with its field sheet and run `silvakey train RUN --from MODEL --out NEW`."
    ]
