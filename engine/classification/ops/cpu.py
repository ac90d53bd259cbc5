"""The numba kernels on torch tensors, with the signatures of `plain`."""

from __future__ import annotations

from typing import Any

import numba
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from . import numba_kernels
from .product import linear


def _array(tensor: Tensor) -> NDArray[Any]:
    return tensor.detach().contiguous().numpy()


def _follow_torch_threads() -> None:
    threads = torch.get_num_threads()
    numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))  # type: ignore[attr-defined]
    torch.set_num_threads(threads)  # numba's start-up resets the OpenMP pool that the two share


def nearest(queries: Tensor, points: Tensor, k: int) -> Tensor:
    _follow_torch_threads()
    index = np.empty((*queries.shape[:2], k), np.int64)
    lengths = points.square().sum(-1)
    if points.shape[2] == 3:
        axes = torch.cat([points.transpose(1, 2), lengths.unsqueeze(1)], 1)
        order = points[..., 2].argsort(dim=1, stable=True)
        axes = axes.take_along_dim(order.unsqueeze(1), 2)
        numba_kernels.nearest_in_space(_array(queries), _array(axes), _array(order), index)
        return torch.from_numpy(index)
    # A matrix product gives wide distances fastest. One tree's matrix stays in the cache.
    for tree in range(len(points)):
        distances = linear(queries[tree], -2 * points[tree], lengths[tree])
        numba_kernels.smallest(_array(distances), index[tree])
    return torch.from_numpy(index)


def gather_max(
    values: Tensor, index: Tensor | None, with_source: bool
) -> tuple[Tensor, Tensor | None]:
    _follow_torch_threads()
    if index is None:
        index = torch.arange(values.shape[1]).expand(len(values), 1, -1)
    best = torch.empty(*index.shape[:2], values.shape[2])
    if not with_source:
        numba_kernels.gather_max(_array(values), _array(index), best.numpy())
        return best, None
    source = torch.empty_like(best, dtype=torch.int32)
    numba_kernels.gather_max_with_source(
        _array(values), _array(index), best.numpy(), source.numpy()
    )
    return best, source


def farthest(xyz: Tensor, count: int) -> Tensor:
    trees = _array(xyz.transpose(1, 2))
    return torch.from_numpy(np.stack([numba_kernels.farthest(axes, count) for axes in trees]))


def difference_scores(start: Tensor, queries: Tensor, keys: Tensor, weights: Tensor) -> Tensor:
    _follow_torch_threads()
    scores = start.clone(memory_format=torch.contiguous_format)
    numba_kernels.add_differences(scores.numpy(), _array(queries), _array(keys), _array(weights))
    return scores
