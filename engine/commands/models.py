"""`silvakey models`."""

from __future__ import annotations

from typing import Any

from ..jobs.cards import card_lines, model_cards, read_card
from ..jobs.job import Result
from ..jobs.model_jobs import Models
from ..jobs.progress import Progress
from ..jobs.resources import architecture_names
from ..models import registry
from ..models.store import locate


def run(job: Models, progress: Progress) -> Result:
    cards = model_cards()
    if job.model:
        cards = {job.model: cards.get(job.model) or read_card(locate(job.model))}
    records: list[dict[str, Any]] = [{"kind": "model", **card} for card in cards.values()]
    lines = [line for card in cards.values() for line in _card_text(card)]
    if not job.model:
        lines.append("Architectures, with their options:")
        for name in architecture_names():
            summary, options = registry.architecture(name).summary, registry.default_options(name)
            records.append(
                {"kind": "architecture", "name": name, "summary": summary, "options": options}
            )
            lines += [
                f"  {name}: {summary}",
                "      " + " ".join(f"{k}={v}" for k, v in options.items()),
            ]
    return Result("\n".join(lines), records=records)


def _card_text(card: dict[str, Any]) -> list[str]:
    return [card["name"], *(f"  {label}: {text}" for label, text in card_lines(card).items()), ""]
