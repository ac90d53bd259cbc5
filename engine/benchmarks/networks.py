"""The fast networks against their papers' literal forms. It needs no data and no file library."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from functools import partial

import torch
from torch import Tensor

from ..classification import registry
from ..classification.devices import batch_size, choose_device
from ..classification.inputs.depth_images import Drawing, depth_images
from ..classification.network import Network
from ..classification.ops.drawing import fused_drawing, literal_drawing
from .figure import Figure, Setting

_CLASSES, _TRAINING_BATCH = 7, 16
_ROUNDS = 3


def measure(setting: Setting) -> Iterator[Figure]:
    device = choose_device(setting.device).torch
    torch.manual_seed(0)
    for name in ("ms-dgcnn-plus-plus", "stft-kan-lite", "fa-ctnet", "mlp-lite"):
        network, size = _network(name, device).eval(), registry.architecture(name).points
        batch = batch_size(device, size)
        points = _trees(
            batch if device.type == "cuda" else max(batch, 16_384 // size), size, device
        )
        # Each form runs at the batch size that suits it best.
        literal_batches = (8, 32) if device.type == "cuda" else (1, 2, 4, 8)
        with torch.no_grad():
            fast, *literal = _seconds(
                device,
                partial(_in_batches, network, points, batch),
                *(partial(_in_batches, network.literal, points, each) for each in literal_batches),
            )
        yield Figure(f"{name} inference", min(literal) / fast, "times the literal form's speed")
        yield Figure(f"{name} inference", len(points) / fast, "trees/s")

    yield from _detailview(device)

    points = _trees(_TRAINING_BATCH, 1024, device)
    big, kan, mlp = (
        _network(n, device) for n in ("ms-dgcnn-plus-plus", "stft-kan-lite", "mlp-lite")
    )
    steps = _step(big, big, points), _step(big, big.literal, points)
    fast, slow = _seconds(device, *steps, rounds=1 if device.type == "cpu" else _ROUNDS)
    yield Figure("ms-dgcnn-plus-plus training step", slow / fast, "times the literal form's speed")
    fast, slow = (_peak_bytes(step, device) for step in steps)
    yield Figure(
        "ms-dgcnn-plus-plus training step", fast / slow, "of the literal form's peak memory"
    )
    fast, slow = _seconds(device, _step(kan, kan, points), _step(mlp, mlp, points))
    yield Figure("stft-kan-lite training step", slow / fast, "times mlp-lite's speed")


def _detailview(device: torch.device) -> Iterator[Figure]:
    """One view, from points to features. The literal form draws image by image."""
    network = registry.build("detailview", _CLASSES, 0, {}).to(device).eval()
    xyz = 10 * _trees(1, 100_000, torch.device("cpu"))[0].double().numpy()

    @torch.no_grad()
    def view(drawing: Drawing, form: Callable[..., Tensor]) -> None:
        depths = torch.from_numpy(depth_images(xyz, drawing))[None]
        form(depths.to(device), torch.full((1, 1), 20.0, device=device))

    fast, slow = _seconds(
        device,
        partial(view, fused_drawing, network.features),
        partial(view, literal_drawing, network.literal_features),
    )
    yield Figure("detailview, one view", slow / fast, "times the literal form's speed")
    yield Figure("detailview, one view", fast, "s")


def _network(name: str, device: torch.device) -> Network:
    return registry.build(name, _CLASSES, 3, {}).to(device)


def _trees(count: int, points: int, device: torch.device) -> Tensor:
    """Random cones; the work does not depend on the shape."""
    height = torch.rand(count, points, 1)
    return torch.cat([torch.randn(count, points, 2) * 0.15 * height, 1 - 2 * height], -1).to(device)


def _in_batches(form: Callable[[Tensor], Tensor], points: Tensor, size: int) -> None:
    for batch in points.split(size):
        form(batch)


def _step(network: Network, form: Callable[[Tensor], Tensor], points: Tensor) -> Callable[[], None]:
    optimiser = torch.optim.Adam(network.parameters(), fused=True)
    labels = torch.arange(len(points), device=points.device) % _CLASSES

    def step() -> None:
        torch.nn.functional.cross_entropy(form(points), labels).backward()
        optimiser.step()
        optimiser.zero_grad()

    return step


def _seconds(
    device: torch.device, *works: Callable[[], None], rounds: int = _ROUNDS
) -> list[float]:
    """The best of several rounds, taken in turn so that a busy moment hits all alike."""
    best = [float("inf")] * len(works)
    for _ in range(1 + rounds):
        for at, work in enumerate(works):
            began = time.perf_counter()
            work()
            if device.type == "cuda":
                torch.cuda.synchronize(device)
            best[at] = min(best[at], time.perf_counter() - began)
    return best


def _peak_bytes(work: Callable[[], None], device: torch.device) -> float:
    """The most that torch's allocator held for the work at any moment."""
    if device.type == "cuda":
        before = torch.cuda.memory_allocated(device)
        torch.cuda.reset_peak_memory_stats(device)
        work()
        return torch.cuda.max_memory_allocated(device) - before
    with torch.autograd.profiler.profile(profile_memory=True) as profile:
        work()
    assert profile.kineto_results is not None
    events = [event for event in profile.kineto_results.events() if event.name() == "[memory]"]
    changes = [event.nbytes() for event in sorted(events, key=lambda event: event.start_ns())]
    return float(torch.tensor(changes).cumsum(0).max())
