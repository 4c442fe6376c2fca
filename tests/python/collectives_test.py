"""farhand.collectives. tests/cluster/collectives_test.cc has the traffic and more failures."""

from functools import reduce

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import farhand as fh
from conftest import assert_same, run_python, total
from farhand.collectives import all_gather, all_reduce, broadcast, reduce_scatter

STEPS = {"sum": np.add, "prod": np.multiply, "max": np.maximum, "min": np.minimum}
SHAPES = st.sampled_from([(), (0,), (1,), (3,), (2, 0), (5, 3), (2, 7, 3), (257, 301)])
DTYPES = st.sampled_from(["bool", "int8", "uint16", "int64", "float16", "float32", "complex128"])
TASKS = st.lists(st.integers(0, 3), min_size=1, max_size=6)


@pytest.fixture(scope="module")
def devices():
    with fh.local(4) as opened:
        yield opened.devices


def inputs(devices, tasks, shapes, dtype, reversed_view):
    """Small whole numbers, whose sums and products are exact in any order."""
    rng = np.random.default_rng(0)
    hosts = [rng.integers(0, 4, shape).astype(dtype) for shape in shapes]
    arrays = [
        fh.asarray(host, device=devices[task]) for host, task in zip(hosts, tasks, strict=True)
    ]
    if reversed_view and shapes[0]:
        return [host[::-1] for host in hosts], [array[::-1] for array in arrays]
    return hosts, arrays


def assert_results(results, arrays, expected):
    assert isinstance(results, list)
    assert [result.device for result in results] == [array.device for array in arrays]
    for result, wanted in zip(results, expected, strict=True):
        assert_same(result, wanted)


@given(TASKS, SHAPES, DTYPES, st.sampled_from(list(STEPS)), st.booleans(), st.integers(-1, 0))
def test_reductions_agree_with_numpy(devices, tasks, shape, dtype, op, view, axis):
    hosts, arrays = inputs(devices, tasks, [shape] * len(tasks), dtype, view)
    if dtype == "complex128" and op in ("max", "min"):
        with pytest.raises(TypeError, match=r"all_reduce: .*complex128"):
            all_reduce(arrays, op)
        return
    expected = reduce(STEPS[op], hosts)
    assert_results(all_reduce(arrays, op), arrays, [expected] * len(tasks))
    if shape:
        parts = np.array_split(expected, len(tasks), axis)
        assert_results(reduce_scatter(arrays, op, axis=axis), arrays, parts)


@given(TASKS, SHAPES, DTYPES, st.booleans(), st.integers(-1, 0))
def test_copies_agree_with_numpy(devices, tasks, shape, dtype, view, axis):
    shapes = [list(shape) for _ in tasks]
    for rank, uneven in enumerate(shapes if shape else []):
        uneven[axis] *= (rank + 1) % 3
    hosts, arrays = inputs(devices, tasks, shapes, dtype, view)
    joined = np.concatenate([np.atleast_1d(host) for host in hosts], axis)
    assert_results(all_gather(arrays, axis=axis), arrays, [joined] * len(tasks))
    others = [array.device for array in arrays[1:]] or [devices[0]]
    copies = broadcast(arrays[0], others)
    assert [copy.device for copy in copies] == others
    for copy in copies:
        assert_same(copy, hosts[0])


@pytest.mark.parametrize("length", [10, 100_000])
def test_floats_are_added_in_the_order_of_the_list(devices, length):
    hosts = np.random.default_rng(0).standard_normal((3, length), np.float32)
    arrays = [fh.asarray(x, device=devices[task]) for x, task in zip(hosts, (2, 0, 1), strict=True)]
    expected = hosts[0] + hosts[1] + hosts[2]
    assert_results(all_reduce(arrays), arrays, [expected] * 3)
    assert_results(all_reduce(arrays, op="mean"), arrays, [expected / 3] * 3)
    assert_results(reduce_scatter(arrays, "mean"), arrays, np.array_split(expected / 3, 3))


@pytest.mark.parametrize("tasks", [[0], [0, 0], [0, 1, 1]])
@pytest.mark.parametrize("length", [6, 120_000])
@pytest.mark.parametrize(
    "collective",
    [
        all_reduce,
        all_gather,
        reduce_scatter,
        lambda arrays: broadcast(arrays[0], [array.device for array in arrays]),
    ],
)
def test_a_write_changes_only_its_own_array(devices, tasks, length, collective):
    arrays = [fh.ones(length, device=devices[task]) for task in tasks]
    everything = arrays + collective(arrays)
    before = [np.asarray(array) for array in everything]
    for index, array in enumerate(everything):
        array += index + 1
    for index, array in enumerate(everything):
        assert_same(array, before[index] + index + 1)


def test_any_iterable_and_device_names_will_do(devices):
    results = all_reduce(fh.asarray(2.0, device=device) for device in devices)
    assert [float(result) for result in results] == [8] * 4
    copies = broadcast(results[0], ("/task:3", devices[1]))
    assert [copy.device for copy in copies] == [devices[3], devices[1]]


def test_mistakes_are_raised_at_the_call(devices):
    x, y = (fh.ones(2, device=device) for device in devices[:2])
    for error, words, call in [
        (ValueError, "at least one input", lambda: all_reduce([])),
        (ValueError, "at least one device", lambda: broadcast(x, [])),
        (ValueError, "one shape", lambda: all_reduce([x, y[:1]])),
        (ValueError, "one dtype", lambda: all_gather([x, y.astype(fh.int8)])),
        (ValueError, 'not "avg"', lambda: all_reduce([x, y], "avg")),
        (TypeError, "mean does not fit bool", lambda: all_reduce([x > 0], "mean")),
        (TypeError, "not a single array", lambda: all_reduce(x)),
        (TypeError, "not Array and ndarray", lambda: all_reduce([x, np.ones(2)])),
        (TypeError, "not a single one", lambda: broadcast(x, "/task:1")),
        (TypeError, "not None", lambda: broadcast(x, [None])),
        (TypeError, "integer", lambda: all_gather([x], axis=0.5)),
        (np.exceptions.AxisError, "reduce_scatter", lambda: reduce_scatter([x[0], y[0]])),
    ]:
        with pytest.raises(error, match=words):
            call()


def test_arrays_of_another_or_a_closed_session_are_refused(devices):
    x = fh.ones(2, device=devices[0])
    with fh.connect([devices[0].address]) as other:
        y = fh.ones(2)
        with pytest.raises(ValueError, match="different sessions"):
            all_reduce([x, y])
        with pytest.raises(ValueError, match="different sessions"):
            broadcast(x, other.devices)
    with pytest.raises(fh.Error, match="closed"):
        all_gather([y])


def test_a_worker_that_dies_fails_every_result_with_its_name(start_worker):
    workers = [start_worker() for _ in range(3)]
    with fh.connect([worker.address for worker in workers]) as session:
        arrays = [fh.ones(100_000, device=device).wait() for device in session.devices]
        with workers[1].frozen():
            results = all_reduce(arrays)
            workers[1].kill()
        for _ in range(2):
            for result in results:
                with pytest.raises(fh.Unavailable, match=workers[1].address):
                    result.wait()
            results = all_reduce(arrays)


def test_nothing_is_left_and_nothing_passes_through_the_client():
    with fh.local(3) as session:
        arrays = [fh.ones(100_000, device=device) for device in session.devices]
        results = all_gather(reduce_scatter(all_reduce(arrays)))
        del arrays
        assert total(session, "bytes_in_use") == sum(result.nbytes for result in results)
        assert total(session, "bytes_to_clients") == total(session, "bytes_from_clients") == 0
        del results
        assert total(session, "handles") == 0


def test_it_comes_with_the_package_and_does_not_import_torch():
    source = """
        import sys, farhand
        print(farhand.collectives.all_reduce([farhand.ones(())] * 2)[1], "torch" in sys.modules)
        """
    assert run_python(source).stdout.split() == ["2.0", "False"]
