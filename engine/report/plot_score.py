"""A run's scores. They are those of the model's own results, whatever a person changed since."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from ..field.coverage import Coverage
from ..field.matching import Match
from ..field.truth import Alignment
from ..jobs.run_store import TreeRecord
from .metrics import Outcomes, proportion, score_species
from .stand import stand_table

if TYPE_CHECKING:
    from ..runs.run import Run

_DBH_CLASSES, _HEIGHT_CLASSES = (0, 10, 20, 30, 50, np.inf), (0, 10, 20, 30, np.inf)


@dataclass(frozen=True)
class Account:
    """Every field tree and found tree of one plot, in exactly one place."""

    living: list[Match]
    dead: list[Match]
    extra: list[TreeRecord]  # empty where the sheet is a sample
    excused: dict[int, str]
    survey: str
    outcomes: Outcomes
    left_out: Counter[str]  # living field trees whose species is not scored, by reason


def account_of(run: Run, matches: Sequence[Match]) -> Account:
    assert run.truth is not None
    trees, counted = list(run.as_run.values()), [m for m in matches if not m.field.outside]
    living = [match for match in counted if not match.field.dead]
    coverage, paired = (
        Coverage(run.truth, run.boundary, trees),
        {m.tree.id for m in matches if m.tree},
    )
    excuses = {tree.id: coverage.excuse(tree) for tree in trees if tree.id not in paired}
    extra = [run.as_run[id] for id, excuse in excuses.items() if excuse is None]
    survey = run.truth.survey
    if survey == "auto":
        # No segmentation invents more canopy trees than there are.
        tall = sum(tree.height >= coverage.typical_height for tree in extra)
        by_id = run.truth.linked and not run.truth.on_points
        survey = "sample" if by_id or tall > 0.75 * len(counted) else "complete"
    if survey == "sample":
        excuses, extra = {id: excuse or "not_sampled" for id, excuse in excuses.items()}, []

    outcomes, left_out = Outcomes(extra=[t.species for t in extra if t.naming]), Counter[str]()
    known = (run.record["model"] or {}).get("species", [])
    for match in living if run.record["model"] else ():
        naming = match.tree.naming if match.tree else None
        if not match.field.known and match.field.species not in known:
            left_out["unresolved_name"] += 1
        elif naming and naming.trained_on:
            left_out["trained_on"] += 1
        elif naming:
            outcomes.named.append((match.field.species, naming))
        else:
            outcomes.missed.append(match.field.species)
    if left_out["trained_on"] > 0 and not outcomes.named:  # the misses alone would score 0
        left_out["trained_on"] += len(outcomes.missed)
        outcomes.missed.clear()
    excused = {id: excuse for id, excuse in excuses.items() if excuse}
    dead = [match for match in counted if match.field.dead]
    return Account(living, dead, extra, excused, survey, outcomes, left_out)


def score_accounts(accounts: Sequence[Account], over_plots: bool = False) -> dict[str, Any]:
    found = [sum(match.tree is not None for match in each.living) for each in accounts]
    field = [len(each.living) for each in accounts]
    claimed = [hits + len(each.extra) for hits, each in zip(found, accounts, strict=True)]
    recall, precision = proportion(found, field, over_plots), proportion(found, claimed, over_plots)
    both = sum(field) + sum(claimed)
    dead = [match for each in accounts for match in each.dead]
    return {
        "field_trees": sum(field),
        "matched": sum(found),
        "extra": sum(claimed) - sum(found),
        "detection": {
            "precision": precision[0],
            "recall": recall[0],
            "f1": 2 * sum(found) / both if both else None,
            "intervals": {"precision": precision[1], "recall": recall[1]},
            "by_size": _by_size([match for each in accounts for match in each.living]),
        },
        "dead": {"field_trees": len(dead), "matched": sum(m.tree is not None for m in dead)},
        "not_errors": dict(Counter(why for each in accounts for why in each.excused.values())),
        "left_out": {
            why: sum(each.left_out[why] for each in accounts)
            for why in ("trained_on", "unresolved_name")
        },
        **score_species([each.outcomes for each in accounts], over_plots),
    }


def score_plot(run: Run, matches: Sequence[Match]) -> dict[str, Any]:
    scores = {
        "simulated": run.record["simulated"],
        "trees": len(run.standing),
        "stand": stand_table(run),
    }
    if run.truth is None:
        return scores
    account, alignments = account_of(run, matches), run.truth.alignments
    known = (run.record["model"] or {}).get("species", [])
    in_field = {match.field.species for match in account.living if match.field.known}
    return {
        **scores,
        **score_accounts([account]),
        "survey": account.survey,
        "unknown_to_model": sorted(in_field - set(known)) if known else [],
        "alignment": asdict(alignments[0] if alignments else Alignment()),
        "alignments": [asdict(each) for each in alignments],
    }


def _by_size(matches: list[Match]) -> list[dict[str, Any]]:
    by_dbh = sum(m.field.dbh_cm is not None for m in matches) >= sum(
        m.field.height is not None for m in matches
    )
    edges, name, unit = (_DBH_CLASSES, "DBH", "cm") if by_dbh else (_HEIGHT_CLASSES, "Height", "m")
    sizes = np.array(
        [(m.field.dbh_cm if by_dbh else m.field.height) or np.nan for m in matches], float
    )
    found = np.array([match.tree is not None for match in matches], bool)
    classes = {
        f"{name} {low:g} to {high:g} {unit}" if high < np.inf else f"{name} from {low:g} {unit}": (
            sizes >= low
        )
        & (sizes < high)
        for low, high in pairwise(edges)
    } | {"Not measured": np.isnan(sizes)}
    return [
        {"class": label, "field_trees": int(own.sum()), "matched": int(found[own].sum())}
        for label, own in classes.items()
        if own.any()
    ]
