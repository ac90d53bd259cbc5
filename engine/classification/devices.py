"""Choosing the device, and how many trees it takes at once."""

from __future__ import annotations

import re
from dataclasses import dataclass

import torch

from ..contract.errors import InputError
from ..core import card_owner

CPU = torch.device("cpu")
_CPU_POINTS = 8192  # per batch; more would leave the cache
# At least, unless they are huge: with fewer, reading the weights takes much of the time.
_CPU_TREES = 8
_CARD_BYTES_PER_POINT = 24_000  # the hungriest network's peak, with room to spare
_CARD_MOST_TREES = 1024


@dataclass(frozen=True)
class Device:
    torch: torch.device
    reason: str

    def __str__(self) -> str:
        return f"{self.torch} ({self.reason})"


def choose_device(wanted: str) -> Device:
    """For tensors of this process, in any precision: an NVIDIA card, or the CPU."""
    wanted = wanted.strip().lower()
    if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", wanted):
        raise InputError(
            "'{wanted}' is no device. Use auto, cpu, cuda, cuda:N or mps.", wanted=wanted
        )
    if wanted == "cpu":
        return Device(CPU, "as asked")
    if wanted == "mps":
        return Device(CPU, "Apple's GPU only names trees")
    if card_owner.ask and torch.cuda.is_available():
        return Device(CPU, "another process owns the card")
    number = int(wanted.partition(":")[2] or 0)
    problem = cuda_problem(number)
    if problem is None:
        # Convolutions default to a shorter mantissa, whose effect on real trees is unmeasured.
        torch.backends.cudnn.allow_tf32 = False
        return Device(torch.device("cuda", number), torch.cuda.get_device_name(number))
    return _cpu_instead(wanted, problem)


def naming_device(wanted: str) -> Device:
    """For work that goes through `placing.OnDevice`, which can use Apple's GPU and another's card."""
    wanted, on_apple = wanted.strip().lower(), torch.backends.mps.is_available()
    if card_owner.ask and wanted != "cpu" and (on_apple or torch.cuda.is_available()):
        chosen: Device = card_owner.ask(naming_device, wanted)
        return chosen
    if wanted == "mps" or (wanted == "auto" and on_apple):
        device = torch.device("mps")
        problem = self_test(device) if on_apple else "this computer has no GPU of Apple's"
        return _cpu_instead(wanted, problem) if problem else Device(device, "Apple's GPU")
    return choose_device(wanted)


def _cpu_instead(wanted: str, problem: str) -> Device:
    if wanted == "auto":
        return Device(CPU, problem)
    raise InputError(
        "The device {wanted} cannot be used: {problem}. Use cpu or auto, or check the "
        "installation to see what to install.",
        wanted=wanted,
        problem=problem,
    )


def cuda_problem(number: int = 0) -> str | None:
    """Why the card cannot be used, or None once it has really run a kernel."""
    if torch.version.cuda is None:
        return "this build of torch has no CUDA"
    if not torch.cuda.is_available():
        return "no NVIDIA card with a working driver was found"
    if number >= torch.cuda.device_count():
        return f"there are only {torch.cuda.device_count()} NVIDIA cards"
    return self_test(torch.device("cuda", number))


def self_test(device: torch.device) -> str | None:
    """What is wrong with a network's basic steps there. They run on integers, and so are exact."""

    def nearest_gaps(points: torch.Tensor) -> torch.Tensor:
        gaps = points.square().sum(1) - 2 * points @ points.T
        return gaps.gather(1, gaps.topk(5, largest=False).indices).cpu()

    points = torch.randint(-9, 9, (64, 8), generator=torch.Generator().manual_seed(0)).float()
    try:
        agrees = torch.equal(nearest_gaps(points.to(device)), nearest_gaps(points))
    except (RuntimeError, TypeError) as error:
        return f"the card fails a test: {str(error).splitlines()[0]}"
    return None if agrees else "the card gives wrong answers in a test"


def is_out_of_memory(error: Exception) -> bool:
    """Only torch's own allocator for CUDA has a type for it; cuBLAS and Apple's GPU have words."""
    said = re.search("out of memory|ALLOC_FAILED", str(error))
    return isinstance(error, torch.OutOfMemoryError) or bool(said)


def batch_size(device: torch.device, points: int) -> int:
    if device.type == "cuda":
        free = torch.cuda.mem_get_info(device)[0]
    elif device.type == "mps":  # whose memory is the computer's, and the workers' too
        free = torch.mps.recommended_max_memory() // 4
    else:
        return max(_CPU_POINTS // points, _CPU_TREES) if 2 * points <= _CPU_POINTS else 1
    return max(1, min(_CARD_MOST_TREES, free // 2 // (points * _CARD_BYTES_PER_POINT)))
