"""The STFT-KAN layer (Ohamouddou and co-authors)."""

from __future__ import annotations

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from .. import ops

WINDOWS = ("boxcar", "hann", "hamming", "bartlett", "blackman", "kaiser")


@dataclass(frozen=True)
class Stft:
    grid: int  # frequencies, from 1
    size: int
    stride: int
    smooth: bool  # start with frequency g damped by g²
    window: str


class StftKan(nn.Module):
    """Learnt weights on the short-time Fourier transform of a feature vector."""

    window: Tensor

    def __init__(self, inputs: int, outputs: int, stft: Stft) -> None:
        super().__init__()
        self.inputs, self.stft = inputs, stft
        self.frames = max(1, (inputs - stft.size) // stft.stride + 1)
        self.length = (self.frames - 1) * stft.stride + stft.size
        window = torch.empty(stft.size)
        coefficients = torch.empty(2, outputs, self.frames, stft.grid)
        if not window.is_meta:  # as while a file is read; arithmetic there imports torch's compiler
            window = window_function(stft.window, stft.size)
            window /= window.sum()
            damping = torch.arange(1, stft.grid + 1) ** 2 if stft.smooth else math.sqrt(stft.grid)
            coefficients.normal_().div_(damping)
        self.register_buffer("window", window)
        self.fouriercoeffs = nn.Parameter(coefficients)
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, x: Tensor) -> Tensor:
        return ops.linear(self.spectrum(x), self.weights(), self.bias)

    def literal(self, x: Tensor) -> Tensor:
        """The paper's Algorithm 1, with its sums as matrix products."""
        frames = self._frames(x) * self.window
        cosines, sines = ((frames @ wave.T).flatten(-2) for wave in self._waves())
        a, b = self.fouriercoeffs.flatten(2)
        return cosines @ a.T + sines @ b.T + self.bias

    def spectrum(self, x: Tensor) -> Tensor:
        """Each frame's cosine and sine sums, in the order of `weights`."""
        basis = (self._waves() * self.window).flatten(0, 1)
        return (self._frames(x) @ basis.T).flatten(-2)

    def weights(self) -> Tensor:
        return self.fouriercoeffs.permute(1, 2, 0, 3).flatten(1)

    def analysis(self) -> Tensor:
        """`spectrum` as a matrix. The layer is linear, so it is `weights() @ analysis()`."""
        blocks = (self._waves() * self.window).flatten(0, 1)
        shifted = [
            functional.pad(blocks, (start, self.inputs - start - self.stft.size))
            for start in range(0, self.frames * self.stft.stride, self.stft.stride)
        ]
        return torch.cat(shifted)

    def _frames(self, x: Tensor) -> Tensor:
        fitted = functional.pad(x, (0, self.length - self.inputs))  # or cut short
        return fitted.unfold(-1, self.stft.size, self.stft.stride)

    def _waves(self) -> Tensor:
        frequencies = torch.arange(1, self.stft.grid + 1).to(self.window)
        places = torch.arange(self.stft.size).to(self.window)
        phases = 2 * math.pi / self.stft.size * torch.outer(frequencies, places)
        return torch.stack([phases.cos(), phases.sin()])


def window_function(name: str, size: int) -> Tensor:
    """Periodic, as in the authors' checkpoints."""
    if name == "boxcar":
        return torch.ones(size)
    if name == "kaiser":
        return torch.kaiser_window(size, periodic=True, beta=14)
    return getattr(torch, f"{name}_window")(size, periodic=True)
