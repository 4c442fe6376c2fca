"""An error names the op and the cause, and leaves other tensors usable."""

import pytest
import torch
import torch.nn.functional as F

import farhand as fh
from farhand.torch import from_array, to_array
from torch_helpers import DEVICE

BAD_INDEX = {
    "expected_exception": IndexError,
    "match": r"aten::index_select on /job:worker/task:0/device:CPU:0 .*index out of range",
}


@pytest.fixture
def x(session):
    tensor = torch.ones(3, 2, device=DEVICE)
    yield tensor
    assert tensor.sum().item() == 6
    for device in range(2):
        torch.farhand.synchronize(device)


def failing(x):
    return F.embedding(torch.tensor([0, 1, 99], device=DEVICE), x)


def test_a_bad_index_fails_what_depends_on_it_and_nothing_else(x):
    bad, good = failing(x), x + 1
    derived = [bad * 2, F.pad(bad, (1, 1)), bad.to("farhand:1") + 1]
    assert good.sum().item() == 12
    for tensor in derived * 2:
        with pytest.raises(**BAD_INDEX):
            tensor.cpu()
    for read in (bad.nonzero, lambda: to_array(bad).tolist(), bad.repeat(1, 10**5).cpu):
        with pytest.raises(**BAD_INDEX):
            read()


def test_synchronize_raises_an_unseen_error_once(x):
    failing(x)
    with pytest.raises(**BAD_INDEX):
        torch.farhand.synchronize()


def test_an_update_that_failed_keeps_the_old_value_once_the_error_is_seen(x):
    far = torch.ones(3, 2, device="farhand:1")
    for _ in range(2):
        bad = failing(x)
        x.add_(bad)
        far.add_(bad.to("farhand:1"))
        with pytest.raises(**BAD_INDEX):
            far.cpu()
        assert x.sum().item() == far.sum().item() == 6
    # The error has been seen, but this is a new use of it.
    x.add_(bad)
    with pytest.raises(**BAD_INDEX):
        x.cpu()


def test_a_bad_batch_leaves_the_model_as_it_was(x):
    model = torch.nn.Embedding.from_pretrained(x, freeze=False)
    optimizer = torch.optim.SGD(model.parameters(), lr=1)
    loss = model(torch.tensor([99], device=DEVICE)).square().sum()
    loss.backward()
    optimizer.step()
    with pytest.raises(**BAD_INDEX):
        loss.item()
    assert model.weight.tolist() == [[1, 1]] * 3


@pytest.mark.parametrize(
    "function",
    [
        lambda x, bad: F.one_hot(bad, 3),
        lambda x, bad: x.index_put((bad,), x[0]),
        lambda x, bad: x.index_fill(0, bad, 7),
        lambda x, bad: x.put(bad, x[0]),
        lambda x, bad: x.masked_scatter(x > 0, x[0]),
    ],
)
def test_the_result_of_a_failed_copy_and_update_never_has_a_value(x, function):
    result = function(x, torch.tensor([0, 99], device=DEVICE))
    for _ in range(2):
        with pytest.raises((IndexError, RuntimeError), match="aten::"):
            result.cpu()


def test_on_another_worker_only_tensors_from_before_an_error_recover(x):
    earlier = torch.zeros(4, 2, device="farhand:1")
    bad = failing(x)
    later = torch.zeros(3, 2, device="farhand:1")
    earlier[:3].copy_(bad)
    later += bad.to("farhand:1")
    for _ in range(2):
        with pytest.raises(**BAD_INDEX):
            later.cpu()
    assert earlier.tolist() == [[0, 0]] * 4


def test_a_bad_generator_state_fails_the_numbers(x):
    torch.farhand.set_rng_state(torch.ones(24, dtype=torch.uint8))
    with pytest.raises(RuntimeError, match="setting a generator"):
        torch.rand(2, device=DEVICE).cpu()
    torch.manual_seed(0)


@pytest.fixture
def during_inference():
    """Has a function called from inside the Python shape function of aten::tril_indices."""
    library = torch.library.Library("aten", "IMPL")

    def install(interruption):
        def meta(rows, columns, *rest, **options):
            interruption()
            return torch.empty(2, rows, dtype=torch.int64, device="meta")

        library.impl("tril_indices", meta, "Meta", allow_override=True)

    yield install
    library._destroy()


def test_the_ops_of_a_finalizer_or_signal_handler_run_during_shape_inference(x, during_inference):
    count = torch.zeros((), device=DEVICE)
    during_inference(lambda: count.add_(1).item())
    assert torch.tril_indices(2, 1, device=DEVICE).shape == (2, 2)
    assert count.item() == 1


def test_a_signal_handlers_exception_is_not_taken_for_the_shape_functions(x, during_inference):
    errors = [TimeoutError("the alarm rang")]

    def ring_once():
        if errors:
            raise errors.pop()

    during_inference(ring_once)
    with pytest.raises(TimeoutError, match="the alarm rang"):
        torch.tril_indices(3, 1, device=DEVICE)


def test_overwriting_a_failed_tensor_mends_it(x):
    for overwrite in (lambda t: t.fill_(1), lambda t: t.copy_(torch.ones(3, 2))):
        bad = failing(x)
        with pytest.raises(**BAD_INDEX):
            bad.cpu()
        assert torch.equal(overwrite(bad), x)


def test_the_error_of_an_op_without_results_comes_with_the_next_read(x):
    torch._assert_async(x.sum() < 0, "a sum is negative")
    with pytest.raises(RuntimeError, match=r"aten::_assert_async.*a sum is negative"):
        x.cpu()


def test_a_failed_array_fails_its_tensor(x):
    tensor = from_array(fh.take(fh.ones(2), fh.asarray([5])))
    with pytest.raises(IndexError, match="5"):
        tensor.cpu()


@pytest.mark.parametrize(
    ("mistake", "kind", "words"),
    [
        (lambda x: x @ x, RuntimeError, r"aten::mm .*cannot be multiplied \(3x2 and 3x2\)"),
        (lambda x: x + x.t(), RuntimeError, r"aten::add.*must match the size"),
        (lambda x: x.copy_(x.t()), RuntimeError, r"aten::copy_.*\[2, 3\]"),
        (lambda x: x.sum(5), IndexError, r"aten::sum.*Dimension out of range"),
        (lambda x: F.layer_norm(x, (5,)), RuntimeError, r"layer_norm.*normalized_shape"),
        (lambda x: x + x.cpu(), RuntimeError, r"aten::add.*devices, farhand:0 and cpu"),
        (lambda x: x * x.to("farhand:1"), RuntimeError, r"aten::mul.*farhand:0 and farhand:1"),
        (lambda x: torch.tensor(1.0).add_(x.sum()), RuntimeError, "farhand:0 and cpu"),
        (lambda x: x.normal_(generator=torch.Generator()), RuntimeError, "normal_.*generator"),
        (lambda x: torch.linalg.inv(x[:2]), torch.linalg.LinAlgError, "inv.*singular"),
        (lambda x: x.to_sparse(), NotImplementedError, "to_sparse.*no sparse"),
        (lambda x: torch._masked_scale(x, x, 1).cpu(), NotImplementedError, "_masked_scale"),
        (lambda x: x.new_empty(1 << 50), torch.OutOfMemoryError, "out of memory"),
    ],
)
def test_a_mistake_is_raised_by_its_line(x, mistake, kind, words):
    with pytest.raises(kind, match=words):
        mistake(x)


def test_a_tensor_outside_its_storage_is_refused(x):
    outside = torch.ops.aten._reshape_alias(x, (1 << 20,), (1,))
    for read in (lambda: outside.sum().item(), outside.cpu):
        with pytest.raises(RuntimeError, match="but its storage has 24"):
            read()


def test_an_op_that_touches_files_is_refused(x, tmp_path):
    file = tmp_path / "file"
    with pytest.raises(NotImplementedError, match=r"aten::from_file.*files"):
        torch.from_file(str(file), shared=True, size=4, device=DEVICE).cpu()
    assert not file.exists()
