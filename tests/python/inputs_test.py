"""An input that means more than its numbers is respected or refused, never misread."""

import operator
from collections import deque
from types import SimpleNamespace

import numpy as np
import pytest

import farhand as fh
from conftest import assert_same

pytestmark = pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")  # About np.matrix.


@pytest.fixture(scope="module", autouse=True)
def session(tmp_path_factory):
    with fh.local(1, data_dir=tmp_path_factory.mktemp("data")) as opened:
        yield opened


class Quantity(np.ndarray):
    """Has a unit as the quantities of Astropy do."""

    def __new__(cls, values, unit):
        self = np.asarray(values).view(cls)
        self.unit = unit
        return self


class Wrapper:
    """Is no ndarray, but gives one, as the arrays of Pint and netCDF4 do."""

    def __init__(self, values, **attributes):
        self.values = values
        vars(self).update(attributes)

    def __array__(self, dtype=None, copy=None):
        return np.asanyarray(self.values, dtype)


class PandasColumn(Wrapper):
    def __init__(self, values, na_value):
        super().__init__(values, dtype=SimpleNamespace(na_value=na_value))

    def isna(self):
        return np.isnan(self.values)


class ArrowColumn(Wrapper):
    @property
    def null_count(self):
        return int(np.isnan(self.values).sum())


# Each takes a vector of three small integers, and gives what Farhand has made of it.
WAYS_IN = {
    "asarray": lambda s, v: fh.asarray(v),
    "asarray with a dtype": lambda s, v: fh.asarray(v, dtype=fh.float32),
    "from_dlpack": lambda s, v: fh.from_dlpack(v),
    "astype": lambda s, v: fh.astype(v, fh.int8),
    "a function": lambda s, v: fh.abs(v),
    "a view": lambda s, v: fh.reshape(v, -1),
    "concat": lambda s, v: fh.concat([fh.ones(0), v]),
    "an operator": lambda s, v: fh.ones(3) * v,
    "a reflected operator": lambda s, v: v @ fh.eye(3),
    "an operator in place": lambda s, v: operator.iadd(fh.zeros(3), v),
    "a comparison": lambda s, v: fh.sum(fh.arange(3)[:, None] < v, axis=0),
    "a ufunc": lambda s, v: np.add(fh.zeros(3), v),
    "a written value": lambda s, v: written(slice(None), v),
    "a scattered value": lambda s, v: written([0, 1, 2], v),
    "an index": lambda s, v: fh.arange(3)[v],
    "an index in a tuple": lambda s, v: fh.arange(3)[None][0, v],
    "take": lambda s, v: fh.take(fh.arange(3), v),
    "full": lambda s, v: fh.full(3, v),
    "a list": lambda s, v: fh.asarray([[1, 1, 1], v])[1],
    "nested sequences": lambda s, v: fh.asarray([(deque([v]),)])[0, 0, 0],
    "a list with an array": lambda s, v: fh.asarray([fh.ones(3), v])[1],
    "a wrapper": lambda s, v: fh.asarray(Wrapper(v)),
    "publish": lambda s, v: s.publish("v", v) or s.lookup("v"),
    "save": lambda s, v: s.save("v.npy", v) or s.load("v.npy"),
    "call": lambda s, v: s.call("abs", v),
}


def written(key, value):
    x = fh.zeros(3)
    x[key] = value
    return x


@pytest.mark.parametrize("way", WAYS_IN)
def test_masked_elements_and_units_are_refused(session, way):
    with pytest.raises(TypeError, match="masked elements"):
        WAYS_IN[way](session, np.ma.array([2, 0, 1], mask=[0, 1, 0]))
    with pytest.raises(TypeError, match="unit 'km'"):
        WAYS_IN[way](session, Quantity([2, 0, 1], "km"))


@pytest.mark.parametrize("way", WAYS_IN)
def test_subclasses_that_mean_only_their_numbers_are_taken(session, way, tmp_path):
    mapped = np.memmap(tmp_path / "mapped", np.int64, "w+", shape=3)
    mapped[:] = values = [2, 0, 1]
    for harmless in (
        mapped,
        np.ma.array(values),
        np.ma.array(values, mask=False),
        Quantity(values, ""),
    ):
        assert WAYS_IN[way](session, harmless).tolist() == values


@pytest.mark.parametrize(
    "hidden", [np.ma.masked, np.ma.array(2, mask=True)], ids=["constant", "0-d"]
)
def test_a_masked_number_is_refused(hidden):
    for attempt in (
        lambda: fh.asarray([1.0, hidden]),
        lambda: fh.asarray([[True], [hidden]], dtype=fh.bool),
        lambda: fh.ones(2) + hidden,
        lambda: fh.ones(2) + [1, hidden],  # noqa: RUF005
        lambda: fh.full(2, hidden),
        lambda: fh.arange(hidden),
        lambda: fh.linspace(0, hidden, 3),
        lambda: fh.clip(fh.ones(2), hidden),
        lambda: fh.ones(3)[hidden],
        lambda: written(0, hidden),
    ):
        with pytest.raises(TypeError, match="masked elements"):
            attempt()


def test_a_masked_condition_is_refused_and_writes_nothing():
    x, condition = fh.arange(3), np.ma.masked_equal([1, -999, 3], -999) < 2
    for attempt in (
        lambda: x[condition],
        lambda: x.__setitem__(condition, 9),
        lambda: fh.where(condition, x, 0),
    ):
        with pytest.raises(TypeError, match="masked elements"):
            attempt()
    assert_same(x, [0, 1, 2])


def test_a_masked_array_on_the_left_keeps_its_mask():
    assert (np.ma.masked_equal([1, -999, 3], -999) * fh.full(3, 2)).tolist() == [2, None, 6]


def test_a_matrix_is_refused_only_where_it_acts_unlike_an_array():
    x, matrix = fh.asarray([[1, 2], [3, 4]]), np.matrix([[0, 1], [1, 0]])
    for attempt in (lambda: x * matrix, lambda: matrix * x):
        with pytest.raises(TypeError, match="matrix product"):
            attempt()
    assert_same(x @ matrix, [[2, 1], [4, 3]])
    assert_same(x + matrix, [[1, 3], [4, 4]])
    assert_same(x[1, 1] * matrix, [[0, 4], [4, 0]])
    assert_same(fh.multiply(x, matrix), [[0, 2], [3, 0]])


def test_a_subclass_with_its_own_arithmetic_must_be_converted_first():
    class Modulo5(np.ndarray):
        def __array_ufunc__(self, ufunc, method, *inputs):
            return getattr(ufunc, method)(*map(np.asarray, inputs)) % 5

    residues = np.array([3, 4]).view(Modulo5)
    for attempt in (lambda: fh.full(2, 3) + residues, lambda: fh.sum(residues)):
        with pytest.raises(TypeError, match="its own arithmetic"):
            attempt()
    assert_same(fh.asarray(residues) + 3, [6, 7])


def test_other_objects_are_judged_by_their_own_masks_and_units():
    with pytest.raises(TypeError, match="masked elements"):
        fh.asarray(Wrapper([1, 2], mask=np.array([False, True])))
    with pytest.raises(TypeError, match="unit"):
        fh.asarray(Wrapper([1, 2], units=SimpleNamespace(name="km")))

    class DataArray(Wrapper):
        variable = None

    with pytest.raises(TypeError, match="unit 'km'"):
        fh.asarray(DataArray([1, 2], data=Quantity([1, 2], "km")))

    class Table(Wrapper):
        def __getattr__(self, column):
            if column in ("mask", "units"):
                return np.ones(2)
            raise AttributeError(column)

    for harmless in (Table([1, 2]), Wrapper([1, 2], mask=True, unit="ns")):
        assert_same(fh.asarray(harmless), [1, 2])


@pytest.mark.parametrize("column", [ArrowColumn, lambda values: PandasColumn(values, None)])
def test_missing_values_become_nan_only_on_request(column):
    gappy = column([1, np.nan])
    for attempt in (lambda: fh.mean(gappy), lambda: fh.asarray(gappy, dtype=fh.int64)):
        with pytest.raises(TypeError, match="missing values"):
            attempt()
    assert_same(fh.asarray(gappy, dtype=fh.float64), [1, np.nan])
    assert_same(fh.asarray(column([1, 2])), [1, 2])


def test_nan_is_no_missing_value():
    assert_same(fh.asarray(PandasColumn([1, np.nan], np.nan)), [1, np.nan])
