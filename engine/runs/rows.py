"""The rows that a run's tables and layers share."""

from __future__ import annotations

from typing import Any

from ..field.matching import Match
from ..jobs.run_store import RunStore, TreeRecord

# Each column, with its type in a layer.
TREE_COLUMNS: dict[str, type] = {
    "tree_id": int,
    **dict.fromkeys(("x", "y", "top_x", "top_y", "height_m", "dbh_cm", "crown_area_m2"), float),
    "points": int,
    "species": str,
    "confidence": float,
    **dict.fromkeys(("best_guess", "second_guess", "source", "flags"), str),
    "crown_base_m": float,
    "segmentation": str,
}
MATCH_COLUMNS: dict[str, type] = {
    "field_id": str,
    "tree_id": int,
    "field_species": str,
    "species": str,
    "distance_m": float,
    "best_guess": str,
    "label": str,
    "status": str,
}


def tree_row(run: RunStore, tree: TreeRecord) -> dict[str, Any]:
    naming = tree.naming
    flags = [*tree.flags, *(naming.doubts if naming and not tree.label else ())]
    flags += ["trained_on"] * bool(naming and naming.trained_on)
    return {
        "tree_id": tree.id,
        **dict(zip(("x", "y", "top_x", "top_y"), (*tree.xy, *tree.top_xy), strict=True)),
        "height_m": tree.height,
        "dbh_cm": tree.dbh_cm,
        "crown_area_m2": tree.crown_area,
        "points": tree.points,
        "species": tree.species,
        "confidence": 1.0 if tree.label else naming and naming.confidence,
        "best_guess": naming.best_guess if naming else "",
        "second_guess": naming.second_guess if naming else "",
        "source": tree.source,
        "flags": " ".join(flags + ["simulated"] * run.record["simulated"]),
        "crown_base_m": tree.crown_base,
        "segmentation": run.record["segmentation"]["id"],
    }


def match_row(run: RunStore, match: Match) -> dict[str, Any]:
    """`species` is the model's own answer, and `label` a person's."""
    tree = match.tree
    now = run.trees.get(tree.id) if tree else None
    status = "dead" if match.field.dead else "found" if tree else "missed"
    return {
        "field_id": match.field.id,
        "tree_id": tree and tree.id,
        "field_species": match.field.species,
        "species": tree.naming.species if tree and tree.naming else "",
        "distance_m": match.distance and round(match.distance, 2),
        "best_guess": tree.naming.best_guess if tree and tree.naming else "",
        "label": (now and now.label) or "",
        "status": "outside" if match.field.outside else status,
    }
