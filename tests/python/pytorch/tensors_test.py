"""Tensors on the device behave as they do on the CPU."""

import copy
import gc
import io
import pickle
import random

import numpy as np
import pytest
import torch

import farhand as fh
from conftest import total
from farhand.torch import from_array, to_array
from torch_helpers import DEVICE, assert_as_on_cpu

pytestmark = pytest.mark.usefixtures("session")

DTYPES = [torch.bool, torch.uint8, torch.int16, torch.int64, torch.float16, torch.bfloat16]
DTYPES += [torch.float64, torch.complex64, torch.uint64, torch.float8_e4m3fn]
PLACES = ["cpu", "farhand:0", "farhand:1"]


def random_view(base, rng):
    view = base.permute(rng.sample(range(3), 3))
    return view[rng.randrange(2) :, :: rng.randint(1, 2), rng.randrange(3) :]


@pytest.mark.parametrize("dtype", DTYPES)
def test_each_dtype_goes_there_and_back(dtype):
    x = torch.arange(12).reshape(3, 4).to(dtype)
    back = x.to("farhand:0").t().to("farhand:1").cpu()
    assert back.dtype == dtype
    assert back.tolist() == x.t().tolist()


@pytest.mark.parametrize("source", PLACES)
@pytest.mark.parametrize("destination", PLACES)
def test_copies_between_random_views_change_only_their_elements(source, destination):
    for seed in range(25):
        results = []
        for here, there in [("cpu", "cpu"), (source, destination)]:
            rng = random.Random(seed)
            kinds = rng.choices([torch.float16, torch.float32, torch.int64], k=2)
            base = torch.zeros(4, 5, 6, dtype=kinds[0], device=there)
            view = random_view(base, rng)
            values = torch.arange(view.numel(), device=here).to(kinds[1]).reshape(view.shape)
            view.copy_(rng.choice([values, values[:1], values.mT.contiguous().mT, values[0, 0, 0]]))
            results.append(base.cpu())
        assert torch.equal(*results), seed


def test_a_large_tensor_goes_from_worker_to_worker(session):
    x = torch.randn(9_000_001)
    near = x.to("farhand:0")
    before = [total(session, count) for count in ("bytes_to_clients", "bytes_from_peers")]
    far = near.to("farhand:1")
    assert total(session, "bytes_to_clients") == before[0]
    assert total(session, "bytes_from_peers") == before[1] + x.nbytes
    assert torch.equal(far.cpu(), x)


def test_an_upload_is_of_the_value_at_the_call():
    x = torch.ones(1 << 20)
    remote = x.to(DEVICE, non_blocking=True)
    x.zero_()
    assert remote.sum().item() == 1 << 20


def test_views_share_memory_and_send_nothing(session):
    x = torch.zeros(4, 6, device=DEVICE)
    before = total(session, "ops_executed")
    view = x.t()[1:3].unsqueeze(0).expand(2, 2, 4)[0]
    assert total(session, "ops_executed") == before
    view += 5
    assert x[0].tolist() == [0, 5, 5, 0, 0, 0]


def with_out(x):
    out, indices = x.new_empty(0), x.new_empty(0, dtype=torch.int64)
    torch.sort(x, out=(out, indices))
    return out, indices, torch.nonzero(x > 0, out=indices.new_empty(0))


def resized(x):
    grown = x.clone().resize_(100)
    grown[x.numel() :] = 1
    return grown, x.new_empty(0).set_(grown.untyped_storage(), 2, (3,), (2,))


def assigned(x):
    x = x.clone()
    x[x > 0] = 7
    x[torch.tensor([0, 2]), 1] = -1
    return x


@pytest.mark.parametrize(
    "function",
    [
        with_out,
        resized,
        assigned,
        lambda x: (x[x > 0], x.round().unique(return_counts=True), torch.equal(x, x)),
        lambda x: (x[torch.tensor([2, 0])], x[torch.tensor([True, False, True])]),
        lambda x: (x * torch.tensor(2.0), x.int() + 0.5, x.half() * 2, x * 1j),
        lambda x: ((x * 1j).conj() @ (x * 1j).mH, (x * 1j).conj().imag + 1),
        lambda x: (x.sum().item(), (x * 1j).conj()[0, 0].item(), x.tolist()),
        lambda x: [torch.arange(n, device=x.device) for n in (3, 5, 2.5)],
        lambda x: torch.empty(0, 3, device=x.device).sum(0),
        lambda x: torch._foreach_add([x, x.t()] * 200, 1),
        lambda x: torch.full((2,), 2**63 + 1, dtype=torch.uint64, device=x.device).tolist(),
    ],
)
def test_ops_give_what_they_do_on_the_cpu(function):
    assert_as_on_cpu(function, torch.randn(3, 4), exact=True)


def test_the_default_dtype_and_device_apply():
    torch.set_default_dtype(torch.float64)
    try:
        with torch.device(DEVICE):
            third = torch.nn.functional.gelu(torch.tensor([1]) / 3)
        assert third.tolist() == torch.nn.functional.gelu(torch.tensor([1]) / 3).tolist()
    finally:
        torch.set_default_dtype(torch.float32)
    assert (torch.tensor([1], device=DEVICE) / 3).dtype == torch.float32


def test_histc_takes_integers_as_on_a_gpu():
    counts = torch.histc(torch.tensor([0, 1, 1, 3], device=DEVICE), bins=4, min=0, max=3)
    assert (counts.dtype, counts.tolist()) == (torch.int64, [1, 2, 0, 1])


def test_a_foreach_op_takes_lists_on_several_devices():
    tensors = [torch.ones(2, device=place) for place in PLACES]
    torch._foreach_mul_(tensors, 3)
    assert [x.tolist() for x in tensors] == [[3, 3]] * 3


@pytest.mark.parametrize("shape", [(), (0,), (3, 4), (2000,), (50, 7, 40), (2, 600)])
def test_printing_is_as_on_the_cpu_and_fetches_little(session, shape):
    x = torch.randn(shape)
    remote = x.to(DEVICE)
    before = total(session, "bytes_to_clients")
    text = "".join(str(remote).split()).replace(f",device='{DEVICE}'", "")
    assert text == "".join(str(x).split())
    assert total(session, "bytes_to_clients") - before <= min(x.nbytes, 4 * 7**3)


@pytest.mark.parametrize("zipped", [True, False])
def test_save_and_load_keep_devices_and_sharing(zipped):
    x = torch.arange(6.0, device="farhand:1")
    file = io.BytesIO()
    torch.save({"whole": x, "part": x[2:]}, file, _use_new_zipfile_serialization=zipped)
    for location, device in [(None, "farhand:1"), ("cpu", "cpu"), (DEVICE, DEVICE)]:
        file.seek(0)
        loaded = torch.load(file, map_location=location)
        assert loaded["whole"].device == torch.device(device)
        loaded["part"].zero_()
        assert loaded["whole"].tolist() == [0, 1, 0, 0, 0, 0]


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_is_independent(duplicate):
    x = torch.ones(3, device="farhand:1")
    y = duplicate(x)
    x.zero_()
    assert (y.device, y.tolist()) == (x.device, [1, 1, 1])


def test_a_seed_gives_the_numbers_of_the_workers_device():
    def draw(x):
        own = torch.Generator(x.device).manual_seed(7)
        return (
            torch.randn(5, device=x.device),
            torch.rand(3, device=x.device, generator=own),
            torch.randperm(9, device=x.device),
            torch.multinomial(x.abs(), 2),
            x.uniform_(generator=own),
        )

    assert_as_on_cpu(draw, torch.randn(3, 4), exact=True)


def test_a_generators_state_can_be_kept_and_used_on_another_worker():
    torch.manual_seed(1)
    torch.rand(3, device=DEVICE)
    state = torch.farhand.get_rng_state(DEVICE)
    first = torch.rand(3, device=DEVICE).tolist()
    assert torch.rand(3, device=DEVICE).tolist() != first
    torch.farhand.set_rng_state(state, DEVICE)
    assert torch.rand(3, device=DEVICE).tolist() == first
    own = torch.Generator("farhand:1").set_state(state)
    assert torch.rand(3, device="farhand:1", generator=own).tolist() == first
    assert torch.farhand.initial_seed() == own.initial_seed() == 1


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint32", "bfloat16", "float64", "complex64"])
def test_arrays_and_tensors_convert_on_the_worker(session, dtype):
    values = np.arange(12).reshape(3, 4).astype(dtype)
    array = fh.asarray(values, device=session.devices[1])
    before = total(session, "bytes_to_clients")
    tensor = from_array(array.T)
    back = to_array(tensor.t())
    assert total(session, "bytes_to_clients") == before
    assert (tensor.device, tensor.dtype) == (torch.device("farhand:1"), getattr(torch, dtype))
    assert back.device == array.device
    np.testing.assert_array_equal(np.asarray(back), values, strict=True)


def test_a_conversion_is_a_copy(session):
    session.publish("weights", np.ones(3))
    tensor = from_array(session.lookup("weights"))
    array = to_array(tensor)
    tensor.zero_()
    assert session.lookup("weights").tolist() == array.tolist() == [1, 1, 1]
    assert to_array(from_array(fh.zeros((0, 2)))).shape == (0, 2)
    assert from_array(fh.asarray(2.5)).item() == 2.5


def test_conversions_refuse_what_they_cannot_take():
    with pytest.raises(TypeError, match="ndarray"):
        from_array(np.ones(2))
    with pytest.raises(ValueError, match="on cpu"):
        to_array(torch.ones(2))
    with pytest.raises(TypeError, match="float8"):
        to_array(torch.empty(2, dtype=torch.float8_e4m3fn, device=DEVICE))


def test_the_device_module():
    assert torch.farhand.device_count() == torch.accelerator.device_count() == 2
    with torch.farhand.device(1):
        assert torch.ones(1, device="farhand").device.index == 1
    assert torch.farhand.current_device() == 0
    assert torch.farhand.get_device_name(1) == "/job:worker/task:1/device:CPU:0"
    with pytest.raises(fh.NotFound, match="no device farhand:2; the session has 2"):
        torch.ones(1, device="farhand:2")


def test_memory_figures(session):
    gc.collect()
    session.stats()
    torch.farhand.reset_peak_memory_stats()
    before, (free, limit) = torch.farhand.memory_allocated(), torch.farhand.mem_get_info()
    x = torch.ones(1 << 20, device=DEVICE)
    assert torch.farhand.memory_allocated() == before + x.nbytes
    assert torch.farhand.mem_get_info() == (free - x.nbytes, limit)
    del x
    assert torch.farhand.memory_allocated() == before
    assert torch.farhand.max_memory_allocated() == before + (4 << 20)


def test_events_read_the_workers_clock_in_order():
    start, end = (torch.Event(DEVICE, enable_timing=True) for _ in range(2))
    start.record()
    torch.ones(100, device=DEVICE).sum()
    end.record()
    end.synchronize()
    assert start.elapsed_time(end) == -end.elapsed_time(start) > 0
