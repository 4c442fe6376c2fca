"""The array API parts of other libraries run on Farhand, and the data stays remote."""

import os

os.environ["SCIPY_ARRAY_API"] = "1"  # Before SciPy is imported.

import runpy

import pytest
import sklearn
from einops import array_api as einops
from sklearn import decomposition, discriminant_analysis, linear_model, metrics, preprocessing
from sklearn.base import clone
from sklearn.datasets import make_classification

import farhand as fh
from conftest import assert_same, total

X, Y = make_classification(2000, 12, n_informative=6, n_redundant=0, n_classes=3, random_state=0)


@pytest.mark.parametrize(
    ("estimator", "method"),
    [
        (decomposition.PCA(3, svd_solver="full"), "transform"),
        (decomposition.PCA(3, svd_solver="covariance_eigh"), "transform"),
        (
            decomposition.PCA(
                3, svd_solver="randomized", power_iteration_normalizer="QR", random_state=0
            ),
            "transform",
        ),
        (linear_model.Ridge(solver="svd"), "predict"),
        (discriminant_analysis.LinearDiscriminantAnalysis(), "predict_proba"),
        (preprocessing.StandardScaler(), "transform"),
        (preprocessing.MinMaxScaler(), "transform"),
        (preprocessing.Normalizer(), "transform"),
        (preprocessing.PolynomialFeatures(), "transform"),
    ],
    ids=repr,
)
def test_scikit_learn(session, estimator, method):
    expected = getattr(clone(estimator).fit(X, Y), method)(X)
    x, y = (fh.asarray(each, device=session.device("/task:1")) for each in (X, Y))
    fetched = total(session, "bytes_to_clients")
    with sklearn.config_context(array_api_dispatch=True):
        actual = getattr(clone(estimator).fit(x, y), method)(x)
    assert total(session, "bytes_to_clients") - fetched < X.nbytes / 100
    assert actual.device == x.device
    assert_same(actual, expected, tolerance=1e7)


def test_scikit_learn_metrics(session):
    with sklearn.config_context(array_api_dispatch=True):
        for metric in (metrics.accuracy_score, metrics.r2_score, metrics.mean_squared_error):
            assert metric(fh.asarray(Y), fh.asarray(Y[::-1])) == pytest.approx(metric(Y, Y[::-1]))


def test_einops(session):
    def shuffle(x):
        patches = einops.rearrange(x, "b (h p) w -> b h (p w)", p=2)
        pooled = einops.repeat(einops.reduce(patches, "b h c -> b c", "max"), "b c -> b 2 c")
        return einops.pack([patches, pooled], "b * c")[0]

    host = X.reshape(10, 200, 12)
    fetched = total(session, "bytes_to_clients")
    actual = shuffle(fh.asarray(host))
    assert total(session, "bytes_to_clients") == fetched
    assert_same(actual, shuffle(host))


@pytest.mark.parametrize(
    ("example", "shown"),
    [("scikit_learn_digits", "accuracy: 0.9"), ("einops_patches", "(8, 196, 768)")],
)
def test_examples(example, shown, capsys):
    runpy.run_path(f"examples/python/{example}.py")
    assert shown in capsys.readouterr().out
