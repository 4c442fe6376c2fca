"""Warnings of large transfers that happen as a side effect."""

import warnings

import numpy as np
import pytest

import farhand as fh
from conftest import total

pytestmark = [pytest.mark.usefixtures("session"), pytest.mark.filterwarnings("error")]

SHAPE = (512, 256)  # 1 MiB.


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        (lambda x: np.mean(x), "numpy.mean fetches .* farhand.mean computes"),
        (lambda x: np.exp(x), "numpy.exp fetches .* farhand.exp computes"),
        (lambda x: np.add.reduce(x), "farhand.add.reduce computes"),
        (lambda x: np.linalg.norm(x), "farhand.linalg.norm computes"),
        (lambda x: np.vstack([x, x]), "farhand.vstack computes"),
        (
            lambda x: np.sort_complex(x),
            r"numpy.sort_complex fetches [^.]*\. To fetch it on purpose",
        ),
    ],
)
def test_a_large_fetch_by_numpy_warns_once_at_the_callers_line(call, advice):
    x = fh.ones(SHAPE)
    with warnings.catch_warnings(record=True, action="default") as caught:
        results = [call(x), call(x)]
    [warning] = caught
    assert (warning.filename, warning.lineno) == (__file__, call.__code__.co_firstlineno)
    np.testing.assert_array_equal(results[0], call(np.ones(SHAPE)))
    with pytest.raises(fh.TransferWarning, match=advice):
        call(x)


def test_as_an_error_it_comes_before_the_fetch(session):
    x = fh.ones(SHAPE).wait()
    before = total(session, "bytes_to_clients")
    with pytest.raises(fh.TransferWarning):
        np.sum(x)
    assert total(session, "bytes_to_clients") == before


def test_small_and_deliberate_transfers_are_silent():
    x, host = fh.ones(SHAPE), np.ones(SHAPE)
    assert np.sum(x[1:]) == x[1:].size
    assert np.shape(x) == np.asarray(x).shape == np.array(x).shape
    assert fh.array_equal(fh.asarray(host), fh.asarray(host))


def test_only_the_same_operand_warns_when_it_is_uploaded_again():
    x, host = fh.ones(SHAPE), np.ones((3, *SHAPE))
    for part in host:
        x = x + part + np.ones(SHAPE)
    assert float(x.max()) == 7
    with pytest.raises(fh.TransferWarning, match=r"Upload it once, with farhand\.asarray"):
        x.T + host[1].T


def test_one_call_uploads_each_operand_once(session):
    x, choice, mask = fh.ones(SHAPE).wait(), np.ones(SHAPE), np.ones(SHAPE, bool)
    before = total(session, "bytes_from_clients")
    fh.select([x > 0], [choice]).wait()
    fh.var(x, where=mask).wait()
    assert total(session, "bytes_from_clients") - before == choice.nbytes + mask.nbytes + 8
