"""Names for annotations."""

from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

import numpy as np
import numpy.typing as npt

from ._core import Array, Device

DType: TypeAlias = np.dtype[Any]
DTypeLike: TypeAlias = npt.DTypeLike
DeviceLike: TypeAlias = Device | str
ArrayLike: TypeAlias = Array | npt.ArrayLike | Sequence[Any]
Order: TypeAlias = Literal["C", "F", "A", "K"] | None
Casting: TypeAlias = Literal["no", "equiv", "safe", "same_kind", "unsafe"]
IndexMode: TypeAlias = Literal["raise", "wrap", "clip"]
Ints: TypeAlias = int | Sequence[int]
