"""The fused kernels against plain torch: numba, Triton's interpreter, and CUDA if there is any.

This file needs only torch, numba, scikit-learn and Triton, so that it runs on any machine with a card.
"""

import os
import subprocess
import sys
from types import SimpleNamespace

import pytest
import torch

from silvakey.engine import InputError, load_model
from silvakey.engine.classification import ops, registry
from silvakey.engine.classification.devices import choose_device
from silvakey.engine.classification.model import in_batches
from silvakey.engine.classification.ops import backends, cpu, plain
from silvakey.engine.contract.resources import architecture_names

CPU = torch.device("cpu")
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")


@pytest.mark.parametrize("seed", range(20))
def test_numba_kernels_on_any_size_with_many_ties(seed):
    torch.manual_seed(seed)
    size, channels = int(torch.randint(1, 700, ())), (3, 3, 17, 64)[seed % 4]
    points, k = torch.randint(-4, 4, (2, size, channels)).float(), min(size, 1 + seed**2 // 3)
    queries = points[:, : size // 2 + 1]
    index, distances = (
        cpu.nearest(queries, points, k),
        torch.cdist(queries, points).square().round(),
    )
    assert torch.equal(distances.gather(2, index), distances.topk(k, largest=False).values)
    assert (index.sort().values.diff() > 0).all()
    best, source = cpu.gather_max(points, index, True)
    assert torch.equal(best, plain.gather(points, index).amax(2))
    assert torch.equal(points.gather(1, source.long()), best)
    assert torch.equal(cpu.farthest(points[..., :3], k), plain.farthest(points[..., :3], k))


@pytest.mark.parametrize("squash", [1, 0.01, 0])
def test_neighbours_in_a_large_tree_with_strays_and_flat_layers(squash):
    torch.manual_seed(0)
    points = torch.randint(-60, 60, (2, 3000, 3)).float()
    points[..., 2] = (points[..., 2] * squash).round()
    points[:, :30] *= 4
    distances = torch.cdist(points.double(), points.double()).square().round()
    found = distances.gather(2, cpu.nearest(points, points, 16))
    assert torch.equal(found, distances.topk(16, largest=False).values)


@pytest.mark.parametrize("name", ["cross_products", "neighbour_sum", "max_and_mean", "linear_max"])
def test_own_gradients_are_autograds(name):
    torch.manual_seed(0)
    near = torch.randint(290, (300, 5))
    literal, shapes, extra = {
        "cross_products": (lambda a, b: a.T @ b, [(300, 7), (300, 20)], []),
        "neighbour_sum": (lambda rows, at: rows[at].sum(1), [(300, 7)], [near]),
        "max_and_mean": (lambda x: torch.cat([x.amax(1), x.mean(1)], 1), [(3, 50, 7)], []),
        "linear_max": (lambda x, w: (x @ w.T).amax(-2), [(2, 40, 9, 7), (20, 7)], []),
    }[name]
    inputs = [torch.randn(shape, requires_grad=True) for shape in shapes]
    results = [form(*inputs, *extra) for form in (getattr(ops, name), literal)]
    pull = torch.randn_like(results[0])
    found, expected = ([each, *torch.autograd.grad(each, inputs, pull)] for each in results)
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)


def test_the_cpu_gets_its_kernels():
    assert backends.kernels_on(CPU) is cpu


@pytest.mark.parametrize("broken", ["nearest", "gather_max", "farthest"])
def test_a_kernel_that_disagrees_is_not_used(broken, monkeypatch):
    wrong = {
        "nearest": lambda queries, points, k: cpu.nearest(queries, points, k).flip(-1),
        "gather_max": lambda values, index, source: cpu.gather_max(values, index[..., :3], source),
        "farthest": lambda xyz, count: cpu.farthest(xyz.flip(1), count),
    }
    kernels = SimpleNamespace(**{**vars(cpu), broken: wrong[broken]})
    monkeypatch.setattr(backends, "import_module", lambda *_: kernels)
    assert backends.kernels_on.__wrapped__(CPU) is plain


def test_cuda_without_triton_runs_plain_torch(monkeypatch):
    monkeypatch.setattr(backends, "find_spec", lambda name: None)
    assert backends.kernels_on.__wrapped__(torch.device("cuda")) is plain


def run_triton(script, **variables):
    done = subprocess.run(
        [sys.executable, "-c", script], env=os.environ | variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-3000:]


@pytest.mark.skipif(sys.platform != "linux", reason="Triton is for Linux")
def test_triton_kernels_in_the_interpreter():
    run_triton(
        "import torch; from silvakey.engine.classification.ops import backends, cuda\n"
        "assert backends.agrees_with_plain(cuda, torch.device('cpu'))",
        TRITON_INTERPRET="1",
    )


@pytest.mark.skipif(sys.platform != "linux", reason="Triton is for Linux")
def test_triton_kernels_compile_for_an_h100(tmp_path):
    run_triton(
        """
import triton
from triton.backends.compiler import GPUTarget
from silvakey.engine.classification.ops import cuda
for kernel, pointers, sizes in [
    (cuda._nearest, ["*fp32"] * 3 + ["*i64"], [1024, 1024, 64, 20, 32, 32, 128]),
    (cuda._gather_max, ["*fp32", "*i64", "*fp32", "*i32"], [1024, 1024, 256, 20, True, 32, 64]),
    (cuda._farthest, ["*fp32", "*i64"], [4096, 256, 4096]),
]:
    signature = dict(zip(kernel.arg_names, pointers + ["constexpr"] * len(sizes)))
    source = triton.compiler.ASTSource(kernel, signature, dict(zip(kernel.arg_names[len(pointers):], sizes)))
    assert triton.compile(source, target=GPUTarget("cuda", 90, 32)).asm["cubin"]
""",
        TRITON_CACHE_DIR=str(tmp_path),
    )


def test_batches_halve_when_memory_runs_out():
    def doubled(batch):
        if len(batch) > 3:
            raise torch.OutOfMemoryError
        return 2 * batch[:, 0, 0]

    points = torch.rand(50, 100, 3)
    assert torch.equal(in_batches(doubled, points, CPU), 2 * points[:, 0, 0])


def test_a_card_that_is_not_there_is_a_clear_error():
    with pytest.raises(InputError, match="cuda:99 cannot be used"):
        choose_device("cuda:99")
    assert choose_device("auto").reason


@needs_cuda
def test_cuda_gets_the_triton_kernels():
    assert backends.kernels_on(choose_device("cuda").torch).__name__.endswith(".cuda")


@needs_cuda
@pytest.mark.parametrize(
    "name", [name for name in architecture_names() if name not in ("forest", "detailview")]
)
def test_cuda_gives_the_cpus_logits_and_trains_in_mixed_precision(name):
    torch.manual_seed(0)
    network, points, device = (
        registry.build(name, 5, 3, {}).eval(),
        torch.randn(5, 512, 3) / 2,
        choose_device("cuda").torch,
    )
    with torch.no_grad():
        expected, found = network.literal(points), network.to(device)(points.to(device)).cpu()
    # Every tree, within what a tie between two neighbours can move.
    assert (found - expected).abs().max() < 0.02 * expected.abs().max()
    with torch.autocast("cuda", torch.bfloat16):
        logits = network.train()(points.to(device))
    logits.float().square().mean().backward()
    assert all(p.grad is None or p.grad.isfinite().all() for p in network.parameters())


@needs_cuda
def test_the_bundled_model_agrees_on_cuda():
    points = torch.randn(8, 4096, 4).numpy()
    on_cpu, on_cuda = (load_model("pnw-drone", device).logits(points) for device in ("cpu", "cuda"))
    torch.testing.assert_close(on_cuda, on_cpu, atol=0.02, rtol=0)
