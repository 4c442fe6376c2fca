"""Classifies handwritten digits on a worker, with array API estimators of scikit-learn."""

import os

os.environ["SCIPY_ARRAY_API"] = "1"  # scikit-learn needs it, before SciPy is imported.

import sklearn
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline

import farhand as fh

# For your own workers: fh.connect(["gpu1:7070"]).
with fh.local(workers=1) as session, sklearn.config_context(array_api_dispatch=True):
    images, labels = map(fh.asarray, load_digits(return_X_y=True))
    model = make_pipeline(PCA(40, svd_solver="full"), LinearDiscriminantAnalysis())
    model.fit(images[::2], labels[::2])
    print(f"accuracy: {model.score(images[1::2], labels[1::2]):.3f}")
    [stats] = session.stats()
    print(
        f"{stats['bytes_from_clients']} bytes went out, and {stats['bytes_to_clients']} came back"
    )
