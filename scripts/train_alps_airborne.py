"""Train the bundled `alps-airborne`: python scripts/train_alps_airborne.py DATA WORK_FOLDER

It learns from Vercors. Chablais is only scored, for the card.
"""

from __future__ import annotations

import sys
from dataclasses import replace
from pathlib import Path

from silvakey import engine
from silvakey.engine.classification.model_file import save_model
from silvakey.engine.contract.cards import CardScores

ALPS = [2.0, 43.0, 17.0, 49.0]  # degrees, with the Jura, the Vosges and the Massif Central


def main(data: Path, work: Path) -> None:
    vercors, chablais = data / "vercors", data / "chablais"
    survey, path = work / "vercors", work / "alps-airborne.safetensors"
    if not survey.exists():
        field, plots = vercors / "field.csv", vercors / "plots.csv"
        engine.batch(
            vercors / "clouds", model="none", align="off", field=field, plots=plots, out=survey
        )
    engine.train(
        survey,
        from_="learn",
        image_model="none",
        sensor="airborne, 5 to 40 points per m²",
        region="mountain forests of the Alps; trained in the Vercors, and tested in the Chablais",
        credit="scanned and measured by Monnet 2021, INRAE (the R package lidaRtRee)",
        licence="GPL-3.0-or-later",
        out=path,
    )
    model = engine.load_model(path, "cpu")
    scored = engine.classify(
        chablais / "plot.laz", model=str(path), field=chablais / "field.csv", out=work / "chablais"
    ).records[0]["headline"]
    share = round(scored.pop("share"), 4)
    test = CardScores(accuracy=share, split="another survey and scanner", **scored)
    scores = model.card.scores | {"test": test}
    assert model.card.learning is not None
    # Where more field trees would help is advice for the Vercors, and not for this model's users.
    learning = replace(model.card.learning, species=[], plots=[])
    model.card = replace(
        model.card, scores=scores, density=[5.0, 40.0], bounds=[ALPS], learning=learning
    )
    save_model(model, path)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
