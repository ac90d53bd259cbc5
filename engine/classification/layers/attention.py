"""FA-CTNet's geometry-enhanced difference attention: its Eq. 10."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional

from .. import ops
from .geometry import Surface, growth_direction, vertical_ratio
from .position import ENCODINGS, HEAD

# Channels of each geometric feature of the paper's Table 5.
FEATURES = {"normals": 4, "density": 1, "curvature": 1, "growth": 3, "vertical_ratio": 1}
_DIFFERENCE_HIDDEN = 8
_GEOMETRY_HIDDEN = 16
_FEED_FORWARD_GROUPS = 10  # brings the network nearest to the paper's 5.04 M parameters


class DifferenceAttention(nn.Module):
    """softmax(φ(q_i − k_j) + E_pos + ψ(G))·V over a whole stage, then a feed-forward layer.

    The three terms have `HEAD` channels each. A learnt vector per head reads their sum as the score.
    """

    def __init__(self, width: int, encoding: str, features: tuple[str, ...]) -> None:
        super().__init__()
        self.heads, self.features = width // HEAD, features
        self.norm = nn.LayerNorm(width)
        self.qkv = nn.Linear(width, 3 * width, bias=False)
        self.phi_in = nn.Linear(HEAD, _DIFFERENCE_HIDDEN)
        self.phi_out = nn.Linear(_DIFFERENCE_HIDDEN, HEAD)
        self.position = ENCODINGS[encoding]()
        if features:
            self.psi_in = nn.Linear(sum(FEATURES[name] for name in features), _GEOMETRY_HIDDEN)
            self.psi_out = nn.Linear(_GEOMETRY_HIDDEN, HEAD)
        self.readout = nn.Parameter(torch.normal(0, HEAD**-0.5, (self.heads, HEAD)))
        self.feed_norm = nn.LayerNorm(width)
        self.feed_forward = nn.Sequential(
            nn.Conv1d(width, 4 * width, 1, groups=_FEED_FORWARD_GROUPS),
            nn.GELU(),
            nn.Conv1d(4 * width, width, 1, groups=_FEED_FORWARD_GROUPS),
        )

    def forward(self, x: Tensor, xyz: Tensor, surface: Surface, literal: bool = False) -> Tensor:
        projected = ops.linear(self.norm(x), self.qkv.weight)
        q, k, v = projected.unflatten(-1, (3, self.heads, HEAD)).permute(2, 0, 3, 1, 4)
        scores = (self.literal_scores if literal else self.scores)(q, k, xyz, surface)
        x = x + (scores.softmax(-1) @ v).transpose(1, 2).flatten(2)
        return x + self.feed_forward(self.feed_norm(x).transpose(1, 2)).transpose(1, 2)

    def literal_scores(self, q: Tensor, k: Tensor, xyz: Tensor, surface: Surface) -> Tensor:
        """(trees, heads, i, j), with every pair's channels written out."""
        energy = self.phi_out(self.phi_in(q.unsqueeze(3) - k.unsqueeze(2)).relu())
        energy = energy + self.position(_offsets(xyz)).unsqueeze(1)
        if self.features:
            geometry = self.psi_out(self.psi_in(self.pair_geometry(xyz, surface)).relu())
            energy = energy + geometry.unsqueeze(1)
        return (energy * self.readout[:, None, None]).sum(-1)

    def scores(self, q: Tensor, k: Tensor, xyz: Tensor, surface: Surface) -> Tensor:
        """The same up to a constant. First layers act on points, and last layers join the readout."""
        shared = self.position.read_out(_offsets(xyz), self.readout)
        if self.features:
            hidden = self._geometry_hidden(xyz, surface).relu_()
            shared = shared + ops.linear(hidden, self.readout @ self.psi_out.weight)
        return ops.difference_scores(
            shared.permute(0, 3, 1, 2),
            self.phi_in(q).transpose(2, 3),
            (k @ self.phi_in.weight.T).transpose(2, 3),
            self.readout @ self.phi_out.weight,
        )

    def _geometry_hidden(self, xyz: Tensor, surface: Surface) -> Tensor:
        """`psi_in(pair_geometry(...))`. All but the normals' product splits into i's part and j's."""
        normals = surface.normals
        traits = self._traits(xyz, surface) | {"normals": functional.pad(normals, (0, 1))}
        of_keys = self.psi_in(torch.cat([traits[name] for name in self.features], -1))
        if "normals" not in self.features:
            return of_keys.unsqueeze(1).repeat(1, xyz.shape[1], 1, 1)
        # n_i meets this (3, hidden) matrix of each j, so one product gives both of its terms.
        offset, product = self.psi_in.weight[:, :4].T.split([3, 1])
        of_normal = normals.transpose(1, 2).unsqueeze(-1) * product - offset.unsqueeze(1)
        hidden = torch.baddbmm(of_keys.flatten(1).unsqueeze(1), normals, of_normal.flatten(2))
        return hidden.unflatten(2, of_keys.shape[1:])

    def pair_geometry(self, xyz: Tensor, surface: Surface) -> Tensor:
        """G for query i and key j, as (trees, i, j, channels)."""
        normals = surface.normals
        of_keys = self._traits(xyz, surface)
        parts = [
            torch.cat([_offsets(normals), (normals @ normals.transpose(1, 2)).unsqueeze(-1)], -1)
            if name == "normals"
            else of_keys[name].unsqueeze(1).expand(-1, xyz.shape[1], -1, -1)
            for name in self.features
        ]
        return torch.cat(parts, -1)

    @staticmethod
    def _traits(xyz: Tensor, surface: Surface) -> dict[str, Tensor]:
        return {
            "density": surface.density.log1p().clamp(max=10) / 4,  # unbounded at repeated points
            "curvature": surface.curvature,
            "growth": growth_direction(xyz),
            "vertical_ratio": vertical_ratio(xyz),
        }


def _offsets(values: Tensor) -> Tensor:
    """values[j] − values[i]."""
    return values.unsqueeze(1) - values.unsqueeze(2)
