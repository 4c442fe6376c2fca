"""Writes the UCI handwritten digits, as scikit-learn ships them, to a .npy file.

The data is "Optical Recognition of Handwritten Digits" by E. Alpaydin and
C. Kaynak, from the UCI Machine Learning Repository: 1,797 images of 8 by 8 pixels.
"""

import sys

import numpy as np
from sklearn.datasets import load_digits


def main(path: str) -> None:
    np.save(path, load_digits().data)


if __name__ == "__main__":
    main(sys.argv[1])
