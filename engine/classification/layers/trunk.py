"""The part of DGCNN that MS-DGCNN++ keeps."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from .. import ops
from ..ops import plain
from .dense import Dense, literal_max_and_mean
from .edge_conv import EdgeConv


class DynamicTrunk(nn.Module):
    """From 64 channels per point to 2,048 per tree, by EdgeConvs on graphs in feature space."""

    def __init__(self, k: int) -> None:
        super().__init__()
        self.k = k
        self._convolutions = [EdgeConv(64, 64), EdgeConv(64, 128), EdgeConv(128, 256)]
        self.convolutions = nn.ModuleList(self._convolutions)
        self.embedding = Dense(512, 1024)

    def forward(self, x: Tensor) -> Tensor:
        levels = [x]
        for convolution in self._convolutions:
            levels.append(convolution.over(levels[-1], ops.nearest(levels[-1], self.k)))
        return ops.max_and_mean(self.embedding(torch.cat(levels, -1)))

    def literal(self, x: Tensor) -> Tensor:
        levels = [x]
        for convolution in self._convolutions:
            x = levels[-1]
            levels.append(convolution.literal_over(x, plain.nearest(x, x, self.k)))
        return literal_max_and_mean(self.embedding.literal(torch.cat(levels, -1)))
