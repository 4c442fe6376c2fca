"""farhand.collectives on PyTorch's tensors."""

import subprocess
import sys

import pytest
import torch

import farhand as fh
from conftest import total
from farhand.collectives import all_gather, all_reduce, broadcast, reduce_scatter
from torch_helpers import WITH_TORCH

DEVICES = [torch.device("farhand", index) for index in (1, 0)]


def assert_results(results, expected):
    assert [result.device for result in results] == DEVICES
    for result, wanted in zip(results, expected, strict=True):
        torch.testing.assert_close(result.cpu(), wanted, rtol=0, atol=0)


@pytest.mark.parametrize("dtype", [torch.int8, torch.bfloat16, torch.float32, torch.complex64])
@pytest.mark.parametrize("shape", [(0, 2), (1, 1), (5, 3), (301, 257)])
def test_results_are_tensors_on_the_same_devices(session, dtype, shape):
    torch.manual_seed(0)
    a, b = (torch.randn(shape).mul(9).to(dtype) for _ in DEVICES)
    tensors = [a.to(DEVICES[0]), b.t().contiguous().to(DEVICES[1]).t()]
    assert_results(all_reduce(tensors), [a + b] * 2)
    assert_results(reduce_scatter(tensors), (a + b).tensor_split(2))
    assert_results(all_gather(tensors, axis=1), [torch.cat([a, b], 1)] * 2)
    assert_results(broadcast(tensors[1], DEVICES), [b] * 2)


def test_results_are_new_tensors_outside_autograd(session):
    weights = [torch.nn.Parameter(torch.tensor(2.0 + d.index, device=d)) for d in DEVICES]
    results = all_reduce(weights, "mean")
    assert not any(result.requires_grad for result in results)
    results[0].zero_()
    assert [x.item() for x in weights + results] == [3, 2, 0, 2.5]


def test_a_device_may_be_named_in_either_way(session):
    names = ["farhand:1", 1, torch.device("farhand:1"), session.devices[1], "/task:1", "farhand"]
    copies = broadcast(torch.ones(2, device="farhand:0"), names)
    assert [copy.device.index for copy in copies] == [1, 1, 1, 1, 1, 0]


def test_mistakes_are_raised_at_the_call(session):
    x = torch.ones(2, device="farhand:0")
    for error, words, call in [
        (ValueError, "not on cpu", lambda: all_reduce([x, torch.ones(2)])),
        (ValueError, "one shape", lambda: all_reduce([x, x[:1]])),
        (ValueError, "got cpu", lambda: broadcast(x, ["cpu"])),
        (fh.NotFound, "farhand:2", lambda: broadcast(x, ["farhand:2"])),
        (TypeError, "not Array and Tensor", lambda: all_gather([x, fh.ones(2)])),
        (TypeError, "not a single array", lambda: all_gather(x)),
    ]:
        with pytest.raises(error, match=words):
            call()


def test_a_failed_gradient_updates_no_replica(session):
    weights = [torch.ones(2, device=device) for device in DEVICES]
    bad = weights[1].index_select(0, torch.tensor([0, 9], device=DEVICES[1]))
    results = all_reduce([weights[0], bad])
    for weight, result in zip(weights, results, strict=True):
        weight.add_(result)
    for result in results:
        with pytest.raises(IndexError, match="aten::index_select"):
            result.cpu()
    assert [weight.tolist() for weight in weights] == [[1, 1]] * 2


def test_they_neither_wait_nor_use_the_client_and_a_death_fails_them(start_worker):
    workers = [start_worker(*WITH_TORCH) for _ in DEVICES]
    with fh.connect([worker.address for worker in workers]) as session:
        tensors = [torch.ones(1 << 20, device=device) for device in DEVICES]
        with workers[0].frozen(), workers[1].frozen():
            results = all_gather(reduce_scatter(all_reduce(broadcast(tensors[0], DEVICES))))
        assert total(session, "bytes_to_clients") == total(session, "bytes_from_clients") == 0
        assert_results(results, [torch.full((1 << 20,), 4.0)] * 2)

        with workers[1].frozen():
            results = all_reduce(tensors)
            workers[1].kill()
        for result in results:
            with pytest.raises(fh.Unavailable, match=workers[1].address):
                result.cpu()
        assert tensors[1].sum().item() == 1 << 20


def test_the_benchmark_runs():
    command = [sys.executable, "tools/bench/collectives_bench.py", "--rounds=1", "--mib=1"]
    rows = subprocess.check_output(command, text=True, timeout=120).splitlines()
    assert [row.split()[0] for row in rows[-4:]] == [
        "all_reduce",
        "reduce_scatter",
        "all_gather",
        "broadcast",
    ]
