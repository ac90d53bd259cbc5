"""liteDGCNN with ordinary layers: the STFT-KAN paper's baseline."""

from __future__ import annotations

from torch import Tensor, nn

from .. import ops
from ..layers.dense import Dense, literal_max_and_mean
from ..layers.lite import lite_convolution
from ..network import Architecture, Network


class MlpLite(Network):
    def __init__(self, classes: int, channels: int, k: int = 8, width: int = 1024) -> None:
        super().__init__()
        self.k = k
        self.edge_in = Dense(2 * channels, 64, slope=0, bias=True)
        self.edge_out = Dense(64, 128, slope=0, bias=True)
        self.expansion = Dense(128, width, slope=0, bias=True)
        self.head = nn.Linear(2 * width, classes)

    def features(self, points: Tensor) -> Tensor:
        x = lite_convolution(points, self.k, self.edge_in, self.edge_out.pooled)
        return ops.max_and_mean(self.expansion(x))

    def literal_features(self, points: Tensor) -> Tensor:
        def layers(edges: Tensor) -> Tensor:
            return self.edge_out.literal(self.edge_in.literal(edges))

        x = lite_convolution(points, self.k, layers, literal=True)
        return literal_max_and_mean(self.expansion.literal(x))


ARCHITECTURE = Architecture(
    "liteDGCNN with MLP layers: one EdgeConv, small and quick to train",
    MlpLite,
    preset="stft-kan",
    search_space={"k": (4, 20), "width": [128, 256, 512, 1024]},
)
