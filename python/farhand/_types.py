"""Names for annotations."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

from ._core import Array, Device

DType: TypeAlias = np.dtype[Any]
DTypeLike: TypeAlias = npt.DTypeLike
DeviceLike: TypeAlias = Device | str
ArrayLike: TypeAlias = Array | npt.ArrayLike | Sequence[Any]
Ints: TypeAlias = int | Sequence[int]
