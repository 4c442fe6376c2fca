import copy
import operator
import pickle

import numpy as np
import pytest

import farhand as fh
from conftest import assert_same, total

pytestmark = pytest.mark.usefixtures("session")


@pytest.mark.parametrize("dtype", fh._dtypes.ALL)
@pytest.mark.parametrize("shape", [(), (0, 3), (5, 7), (300, 300)])
def test_bits_survive_a_round_trip(session, dtype, shape):
    size = np.prod(shape, dtype=int) * dtype.itemsize
    bits = np.random.default_rng(1).integers(2 if dtype == fh.bool else 256, size=size, dtype="u1")
    host = bits.view(dtype).reshape(shape).T
    fetched = np.asarray(fh.asarray(host).to_device(session.device("/task:1")))
    assert (fetched.dtype, fetched.shape, fetched.tobytes()) == (dtype, host.shape, host.tobytes())
    assert fetched.flags.writeable


def test_sources_of_every_kind():
    unaligned = np.frombuffer(bytes(17), "f8", 2, 1)
    for source in (
        unaligned,
        np.arange(3, dtype="q"),
        np.arange(6)[::2],
        range(3),
        [[1.5]],
        2j,
        True,
        memoryview(b"ab"),
    ):
        assert_same(fh.asarray(source), np.asarray(source))
    assert_same(fh.asarray(np.arange(3, dtype=">i4")), np.arange(3, dtype="i4"))
    assert_same(fh.asarray([fh.arange(2), fh.ones(2)]), [[0.0, 1], [1, 1]])
    with pytest.raises(TypeError, match="no dtype"):
        fh.asarray(["text"])


def test_asarray_has_finished_reading_when_it_returns():
    source = np.ones(4_000_000)
    x, y = fh.asarray(source), fh.from_dlpack(source[:5])
    source[:] = 0
    assert (float(fh.sum(x)), float(fh.sum(y))) == (4_000_000, 5)


def test_copy_false_is_refused_across_the_network():
    x = fh.ones(2)
    assert fh.asarray(x, copy=False) is x
    assert np.from_dlpack(x).tolist() == [1, 1]
    for attempt in (
        lambda: np.asarray(x, copy=False),
        lambda: fh.asarray(np.ones(2), copy=False),
        lambda: fh.asarray(x, dtype=fh.int8, copy=False),
    ):
        with pytest.raises(ValueError, match=r"copy|copied|share"):
            attempt()
    for attempt in (
        lambda: np.from_dlpack(x, copy=False),
        lambda: fh.from_dlpack(np.ones(2), copy=False),
    ):
        with pytest.raises(BufferError):
            attempt()


def test_an_op_runs_on_its_first_array_that_is_not_0d(session):
    near, far = session.device("/task:0"), session.device("/task:1")
    scalar, vector = fh.asarray(1.0, device=near), fh.ones(2, device=far)
    fetched = total(session, "bytes_to_clients")
    results = [
        scalar + vector,
        np.ones(2) + vector,
        np.float32(2) * vector,
        np.ones((2, 2)) @ vector,
        vector + fh.ones(2, device=near),
    ]
    assert [result.device for result in results] == [far] * 5
    assert total(session, "bytes_to_clients") == fetched


def test_numpy_functions_and_writes_to_an_ndarray_fetch():
    x, host = fh.asarray([1.0, 2.0]), np.ones(2)
    alias = host
    host += x
    assert alias.tolist() == [2, 3]
    assert type(np.exp(x)) is np.ndarray
    assert np.sum(x) == 3


def test_python_numbers_and_containers():
    x = fh.asarray([[1, 2], [3, 4]])
    assert (len(x), [row.tolist() for row in x], 3 in x, 5 in x) == (
        2,
        [[1, 2], [3, 4]],
        True,
        False,
    )
    one = x[0, 0]
    assert (int(one), float(one), complex(one), bool(one), "ab"[one], one.item()) == (
        1,
        1,
        1,
        True,
        "b",
        1,
    )
    assert (f"{one / 4:.1%}", f"{one}", f"{x[0]}") == ("25.0%", "1", "[1 2]")
    assert (round(one / 3, 2), [each.item() for each in divmod(7, x[0, 1])]) == (0.33, [3, 1])
    assert (x == None) is False  # noqa: E711
    for mistake in (
        lambda: float(x),
        lambda: len(one),
        lambda: iter(one),
        lambda: hash(x),
        lambda: operator.index(one / 1),
        lambda: f"{x:d}",
    ):
        with pytest.raises(TypeError):
            mistake()
    with pytest.raises(ValueError, match="any"):
        bool(x)


def test_printing_is_numpys_and_fetches_little(session):
    host = np.arange(400_000.0).reshape(2, 500, 400)
    x = fh.asarray(host)
    fetched = total(session, "bytes_to_clients")
    assert str(x) == str(host)
    assert "shape=(2, 500, 400)" in repr(x)
    assert len(repr(fh.broadcast_to(x[0, 0, 0], (2,) * 30))) < 300
    assert total(session, "bytes_to_clients") - fetched < 2000
    assert repr(x[0, 0, :2]) == f"Array([0., 1.], dtype=float64, device='{x.device}')"
    assert "IndexError" in repr(x[fh.asarray([9])])


def test_pickles_and_copies_are_by_value():
    x = fh.arange(3)
    data = pickle.dumps(x[::-1])
    copies = [copy.copy(x), copy.deepcopy(x), +x]
    x[0] = 9
    assert b"farhand._" not in data
    assert_same(pickle.loads(data), [2, 1, 0])
    for each in copies:
        assert_same(each, [0, 1, 2])


@pytest.mark.filterwarnings("ignore:nanobind")
def test_odd_objects_raise_and_do_not_crash():
    class Spiteful:
        def __index__(self):
            raise KeyError

    x, hollow = fh.ones(2), fh.Array.__new__(fh.Array)
    nested = []
    nested.append(nested)
    for attempt in (
        fh.Array,
        fh.Device,
        lambda: hollow.shape,
        lambda: hollow + x,
        lambda: fh.add(x, hollow),
        lambda: x[hollow],
        lambda: x[Spiteful()],
        lambda: x[: Spiteful()],
        lambda: x.__delitem__(0),
        lambda: fh.asarray(nested),
        lambda: fh.ones(2, device=fh.Device.__new__(fh.Device)),
        lambda: fh.ones((1,) * 33),
        lambda: fh.exp(None),
        lambda: x.wait(float("nan")),
    ):
        with pytest.raises((TypeError, ValueError, KeyError, AttributeError, RecursionError)):
            attempt()
    assert_same(x, [1.0, 1.0])


def test_every_public_name_is_documented():
    modules = (fh, fh.collectives, fh.fft, fh.linalg, fh.random)
    functions = [getattr(module, name) for module in modules for name in module.__all__]
    assert [each for each in functions if callable(each) and not each.__doc__] == []
