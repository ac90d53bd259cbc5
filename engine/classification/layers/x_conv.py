"""PointCNN's X-Conv, as FA-CTNet's local stage."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from .. import ops
from .dense import Dense

_LIFTED = 160


class XConv(nn.Module):
    """Lifts each neighbour's offset, reorders the neighbours by a learnt matrix, and convolves.

    Without `transform`, the maximum over the neighbours takes the place of the last two steps.
    """

    def __init__(self, inputs: int, outputs: int, k: int, transform: bool) -> None:
        super().__init__()
        self.transform, width = transform, _LIFTED + inputs
        self.lift_in, self.lift_out = Dense(3, _LIFTED, slope=0), Dense(_LIFTED, _LIFTED, slope=0)
        if transform:
            self.matrix = nn.Sequential(nn.Linear(3 * k, k * k), nn.ELU(), nn.Linear(k * k, k * k))
            self.depthwise = nn.Parameter(torch.normal(0, k**-0.5, (k, width)))
        self.pointwise = Dense(width, outputs, slope=0)

    def forward(self, offsets: Tensor, features: Tensor, literal: bool = False) -> Tensor:
        """Both are (trees, centres, k, ·), nearest neighbour first."""
        run = Dense.literal if literal else Dense.forward
        groups = torch.cat([run(self.lift_out, run(self.lift_in, offsets)), features], -1)
        if not self.transform:
            return run(self.pointwise, groups.amax(2))
        k = offsets.shape[2]
        # Starting from the identity, training begins with a plain convolution.
        matrix = self.matrix(offsets.flatten(2)).unflatten(-1, (k, k)) + torch.eye(k).to(offsets)
        if literal:
            return run(self.pointwise, ((matrix @ groups) * self.depthwise).sum(2))
        # Reordering the filter, and not the neighbours, makes one large product of many small ones.
        filters = ops.linear(matrix.transpose(2, 3), self.depthwise.T)
        return run(self.pointwise, filters.mul_(groups).sum(2))
