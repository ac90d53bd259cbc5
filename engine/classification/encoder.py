"""Frozen DINOv2-small, which turns pictures of a tree into features."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from torch import Tensor, nn

from ..contract.errors import InputError
from ..core.arrays import Floats
from . import encoder_files
from .devices import CPU, naming_device
from .placing import OnDevice

WIDTH = 384
BLOCKS = (8, 12)  # the first sees more of texture, the last more of form
FEATURES = 2 * WIDTH * len(BLOCKS)  # of each: the class token, and the mean of the patches
_GREY, _CONTRAST = 0.45, 0.225  # ImageNet's mean and deviation, on which it was trained
# The last features of a white triangle. Other weights would silently spoil every saved model.
_TEST_CARD_FEATURES = (-0.390, -1.034, -0.563, -0.411)

Encoder = Callable[[Floats], Floats]  # from grey (pictures, rows, columns) to (pictures, FEATURES)


def current_encoder() -> Encoder:
    """From where the job in hand wants it, and on its device."""
    folder = encoder_files.locate()
    if folder == encoder_files.named_folder():
        _network(folder, CPU)  # which checks it
        if not encoder_files.is_at_hand():
            encoder_files.remember(folder)
    return OnDevice(_encode, (folder,), _device(encoder_files.choice.device))


@cache
def _device(wanted: str) -> torch.device:
    return naming_device(wanted).torch


def _encode(folder: Path, device: torch.device, pictures: Floats) -> Floats:
    return _features(_network(folder, device), torch.from_numpy(pictures).to(device))


@torch.no_grad()
def _features(network: nn.Module, pictures: Tensor) -> Floats:
    grey = (pictures[:, None] - _GREY) / _CONTRAST
    states = network(grey.expand(-1, 3, -1, -1), output_hidden_states=True).hidden_states
    tokens = [nn.functional.layer_norm(states[block], (WIDTH,)) for block in BLOCKS]
    pooled = [part for each in tokens for part in (each[:, 0], each[:, 1:].mean(1))]
    return torch.cat(pooled, 1).cpu().numpy()


@lru_cache(maxsize=2)
def _network(folder: Path, device: torch.device) -> nn.Module:
    from transformers import Dinov2Model  # which takes seconds
    from transformers.utils import logging

    logging.disable_progress_bar()
    logging.set_verbosity_error()
    try:
        network: nn.Module = Dinov2Model.from_pretrained(  # nosec B615
            folder, local_files_only=True, use_safetensors=True
        )
        seen = _features(network.float().eval(), torch.ones(1, 28, 28).tril())
        if not np.allclose(seen[0, -len(_TEST_CARD_FEATURES) :], _TEST_CARD_FEATURES, atol=0.02):
            raise ValueError("other weights")
    except (OSError, LookupError, TypeError, ValueError, RuntimeError, SafetensorError) as error:
        raise InputError(
            "{folder} does not hold {repository}: its files are damaged, or another model's. "
            "Delete them. {advice}",
            folder=folder,
            repository=encoder_files.REPOSITORY,
            advice=encoder_files.how_to_get(),
        ) from error
    return network.to(device)
