"""What a pretrained image model sees in pictures of a tree, as a vector."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from itertools import repeat

import numpy as np

from ...contract.notices import Notice, notice
from ...core.arrays import Floats, Mask
from ...core.files import cache_folder, replacing
from .. import encoder_files
from ..encoder import BLOCKS, FEATURES, current_encoder
from ..pictures import Framing, folded, see_through, sliced
from ..sample import TreeSample
from . import Input, View

# Saved models depend on these, and on how they are drawn: a change needs a new `edition`.
FRAMINGS = (
    Framing(see_through, sides=3, rows=168, columns=112),
    Framing(sliced, sides=3, rows=196, columns=98, depth=9),
    Framing(folded, sides=3, rows=154, columns=112, depth=5),
)
WIDTH = len(FRAMINGS) * FEATURES
_EDITION = 1
_USUAL_POINTS = 1000  # that most trees must have; airborne scans' few hundred show too little
_FEWEST_POINTS = 150
_EMPHASIS = 3  # its logits are then about as sharp as the metrics'; chosen on half of pnw's plots


@dataclass(frozen=True)
class Pretrained(Input):
    edition: int = _EDITION

    def __post_init__(self) -> None:
        if self.edition != _EDITION:
            raise ValueError("its pictures were drawn in another way")

    def views(self, tree: TreeSample, count: int) -> Iterator[View]:
        encoder_files.locate()  # a model that lacks it says so at its first tree, however small
        enough = len(tree.cloud) >= _FEWEST_POINTS
        vector = features_of(tree.xyz) if enough else np.full(WIDTH, np.nan, np.float32)
        yield from repeat({"pretrained": vector}, count)

    @property
    def sees_stem(self) -> bool:
        return True

    def emphasis(self, present: Mask, places: int) -> Floats:
        return _EMPHASIS * present.astype(float)

    @classmethod
    def for_learning(cls, trees: Sequence[TreeSample], warnings: list[Notice]) -> Input | None:
        if encoder_files.is_declined() or np.median([len(t.cloud) for t in trees]) < _USUAL_POINTS:
            return None
        try:
            current_encoder()  # which fetches it, and checks a user's folder
        except encoder_files.Unavailable as error:
            warnings.append(
                notice(
                    "Learnt without the pretrained image model {repository}, since {cause}. It "
                    "helps most where labels are few. {advice}",
                    repository=encoder_files.REPOSITORY,
                    cause=error.cause,
                    advice=encoder_files.how_to_get(),
                )
            )
            return None
        return cls()


def features_of(xyz: Floats) -> Floats:
    """Kept on disk by the pictures themselves, so a tree is encoded once whatever run holds it."""
    pictures = [(255 * each.pictures(xyz)).round().astype(np.uint8) for each in FRAMINGS]
    key = sha256(b"".join([bytes(BLOCKS), *(each.tobytes() for each in pictures)])).hexdigest()
    path = cache_folder("image-features", key[:2]) / f"{key[2:32]}.npy"
    with suppress(OSError, EOFError, ValueError):
        return np.load(path).astype(np.float32)
    encode = current_encoder()
    averages = [encode(each / np.float32(255)).mean(axis=0) for each in pictures]
    vector = np.concatenate(averages).astype(np.float16)
    with replacing(path) as scratch:
        np.save(scratch, vector)
    return vector.astype(np.float32)


INPUT = Pretrained
