"""A report's first page in a forester's words: what was found, how far to trust it, what next."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence

from ..contract.cards import ModelCard
from ..contract.notices import Notice, joined, notice
from ..contract.predictions import NO_SPECIES
from ..contract.trees import TreeRecord
from ..scoring.plot import TruthScores
from ..scoring.scores import Headline

_FEW_TO_JUDGE_BY = 30  # matched trees; with fewer, an interval spans a third of the scale
_SPECIES_NAMED = 5


def what_was_found(trees: Sequence[TreeRecord], name_of: Callable[[str], str]) -> list[Notice]:
    if not trees:
        return [notice("No trees were found.")]
    found = [
        notice(
            "{count:,} trees were found, the tallest {height:.1f} m high.",
            count=len(trees),
            height=max(tree.height for tree in trees),
        )
    ]
    counts = Counter(tree.species for tree in trees if tree.species)
    named = Counter({name: count for name, count in counts.items() if name not in NO_SPECIES})
    shares = [
        notice("{species} {share:.0%}", species=name_of(name), share=count / len(trees))
        for name, count in named.most_common(_SPECIES_NAMED)
        if count >= len(trees) / 100
    ]
    if shares:
        found.append(notice("The commonest are {species}.", species=shares))
    if unnamed := counts.total() - named.total() - counts["dead"]:
        found.append(
            notice(
                "For {share:.0%} of them the scan tells only the leaf type, or nothing.",
                share=unnamed / len(trees),
            )
        )
    return found


def headline_text(headline: Headline, matched: bool = True) -> Notice | None:
    """The one figure for species, as every interface words it."""
    if headline.share is None or headline.interval is None:
        return None
    low, high = headline.interval
    trees = notice("{count:,} labelled trees", count=headline.trees)
    if matched:
        trees = notice(
            "{count:,} living trees that were matched with a field tree", count=headline.trees
        )
    return notice(
        "The best guess of the species is right for {share:.0%} of the {trees} (95% interval: "
        "{low:.0%} to {high:.0%}). {named:,} of them were given a species.",
        share=headline.share,
        trees=trees,
        low=low,
        high=high,
        named=headline.named,
    )


def detection_text(scores: TruthScores) -> Notice:
    said = [
        notice(
            "{matched:,} of {field_trees:,} living field trees were found.",
            matched=scores.matched,
            field_trees=scores.field_trees,
        )
    ]
    canopy, overtopped = scores.detection.canopy, scores.detection.overtopped
    if canopy.field_trees and overtopped.field_trees:
        said.append(
            notice(
                "That is {canopy:.0%} of the {in_canopy:,} in the canopy, and {hidden:.0%} of the "
                "{under:,} that stand under other crowns, where a scan from above hardly sees them.",
                canopy=canopy.matched / canopy.field_trees,
                in_canopy=canopy.field_trees,
                hidden=overtopped.matched / overtopped.field_trees,
                under=overtopped.field_trees,
            )
        )
    return joined(said, " ")


def chance_warning(scores: TruthScores, source: str) -> Notice:
    return notice(
        "{sheet} may be another plot's sheet. It matches {recall:.0%} of its trees, and copies of it "
        "that were put in the wrong place match {chance:.0%}. Its species were neither learnt nor "
        "scored. Check its plot, its centre and its units.",
        sheet=source,
        recall=scores.detection.recall or 0.0,
        chance=scores.detection.by_chance or 0.0,
    )


def doubted_plots_warning(plots: Sequence[str]) -> Notice:
    return notice(
        "The sheets of {plots:30} fit no better than chance, and may be other plots'. Their "
        "species were neither learnt nor scored.",
        plots=plots,
    )


def how_far_to_trust(scores: TruthScores | None, card: ModelCard | None) -> list[Notice]:
    if scores is None:
        said = [notice("There is no field sheet, so nothing here was checked against the forest.")]
        if card:
            said.append(notice("The model's own scores, at the end, come from other places."))
        return said
    said = [detection_text(scores)]
    if scores.detection.by_chance is not None:
        said.append(
            notice(
                "A sheet in the wrong place would match {chance:.0%} of its trees by luck, against "
                "{recall:.0%} here.",
                chance=scores.detection.by_chance,
                recall=scores.detection.recall or 0.0,
            )
        )
    if scores.extra:
        said.append(
            notice("{count:,} found trees have no partner on the sheet.", count=scores.extra)
        )
    headline = scores.naming.headline
    if headline.named:
        share = headline.named_right / headline.named
        said.append(notice("Where a species was given, it is right for {share:.0%}.", share=share))
    if height := scores.sizes.get("height_m"):
        said.append(
            notice("Heights differ from the field's by about {rmse:.1f} m.", rmse=height.rmse)
        )
    return said


def what_to_do_next(
    scores: TruthScores | None,
    card: ModelCard | None,
    trees: Sequence[TreeRecord],
    name_of: Callable[[str], str],
) -> list[Notice]:
    steps = []
    if card is None and trees:
        steps.append(
            notice("To name the species, label ten trees of each in the dock and press Learn.")
        )
    if scores is None:
        steps.append(
            notice("Measure a plot in the field, and score this result against its sheet.")
        )
    elif 0 < scores.naming.headline.trees < _FEW_TO_JUDGE_BY:
        steps.append(notice("Measure more trees: so few cannot tell how good the species are."))
    if card and (advice := card.advice()):
        steps += advice
    elif scores and scores.unknown_to_model:
        steps.append(
            notice(
                "The model does not know {species}. Let it learn from your sheet: set {--model} to "
                "learn.",
                species=map(name_of, scores.unknown_to_model),
            )
        )
    if doubted := sum(bool(t.prediction and t.prediction.declined and not t.label) for t in trees):
        steps.append(
            notice(
                "Review the {count:,} trees without a species in the dock, the largest first.",
                count=doubted,
            )
        )
    return steps or [notice("Walk the plot with the map, and check a few trees before you sign.")]
