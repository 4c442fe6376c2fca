"""Gives elementwise functions the arguments and the methods of NumPy's ufuncs."""

from collections.abc import Callable

from . import _core
from ._axes import along, one_axis, some_axes
from ._core import Array, apply
from ._creation import asarray, cast, full, positions
from ._dtypes import as_dtype, keeps_kind, result_type
from ._indexing import write_at
from ._joining import concat, stack
from ._operands import as_array, as_arrays
from ._out import exactly_into, into
from ._types import ArrayLike, DTypeLike, Ints
from ._views import broadcast_to, expand_dims, flatten, merge_axes_last, moveaxis, reshape

_Out = Array | tuple[Array] | None
_WITH_AT_OP = ("add", "subtract", "multiply", "maximum", "minimum")


def _operand(x: ArrayLike, dtype: DTypeLike | None) -> ArrayLike:
    """`dtype` is that of the result, so bool says nothing of a comparison's operands."""
    if dtype is None or as_dtype(dtype).kind == "b":
        return x
    x = as_array(x)
    if not keeps_kind(x.dtype, as_dtype(dtype)):
        raise TypeError(f"cannot compute on {x.dtype} in {as_dtype(dtype)}")
    return cast(x, dtype)


class _Ufunc:
    def __init__(self, function: Callable[..., Array]) -> None:
        self._function = function
        self.__name__ = function.__name__
        for name in ("__qualname__", "__module__", "__doc__", "__annotations__"):
            setattr(self, name, getattr(function, name))

    def __repr__(self) -> str:
        return f"<farhand ufunc {self.__name__!r}>"

    def __reduce__(self) -> str:
        return self.__name__


class Unary(_Ufunc):
    def __call__(
        self,
        x: ArrayLike,
        /,
        out: _Out = None,
        *,
        where: ArrayLike = True,
        dtype: DTypeLike | None = None,
    ) -> Array:
        return into(out, cast(self._function(_operand(x, dtype)), dtype), where)


class Binary(_Ufunc):
    """Its reduce() and accumulate() issue an op for each element along the axis."""

    identity: float | None = None

    def __call__(
        self,
        x1: ArrayLike,
        x2: ArrayLike,
        /,
        out: _Out = None,
        *,
        where: ArrayLike = True,
        dtype: DTypeLike | None = None,
    ) -> Array:
        if dtype is None:
            return into(out, self._function(x1, x2), where)
        result = self._function(_operand(x1, dtype), _operand(x2, dtype))
        return into(out, cast(result, dtype), where)

    def outer(self, x1: ArrayLike, x2: ArrayLike, /) -> Array:
        """The function of each element of `x1` with each of `x2`."""
        x1, x2 = as_arrays(x1, x2)
        return self._function(x1[..., *[None] * x2.ndim], x2)

    def reduce(
        self,
        array: ArrayLike,
        axis: Ints | None = 0,
        dtype: DTypeLike | None = None,
        out: Array | None = None,
        keepdims: bool = False,
        initial: ArrayLike | None = None,
    ) -> Array:
        """Combines the elements along some axes, from the first to the last."""
        x = cast(array, dtype)
        axes = some_axes(axis, x.ndim) if x.ndim > 0 else ()
        result = cast(self._reduce(x, axes, initial), dtype)
        return exactly_into(out, expand_dims(result, axes) if keepdims else result)

    def accumulate(
        self,
        array: ArrayLike,
        axis: int = 0,
        dtype: DTypeLike | None = None,
        out: Array | None = None,
    ) -> Array:
        """What reduce() gives for each beginning of an axis."""
        x = cast(array, dtype)
        return exactly_into(out, cast(self._accumulate(x, one_axis(axis, x.ndim)), dtype))

    def at(self, a: Array, indices: object, b: ArrayLike, /) -> None:
        """a[indices] = function(a[indices], b), where an index counts as often as it occurs."""
        dtype = result_type(a, b) if isinstance(b, int | float | complex) else None
        operands = asarray(b, dtype, device=a.device)
        if not keeps_kind(operands.dtype, a.dtype):
            raise TypeError(f"cannot accumulate {operands.dtype} in an array of {a.dtype}")
        if self.__name__ in _WITH_AT_OP:
            write_at(a, f"_{self.__name__}_at", indices, cast(operands, a.dtype))
        else:
            self._at_by_sorting(a, indices, operands)

    def _at_by_sorting(self, a: Array, indices: object, operands: Array) -> None:
        picked = reshape(positions(a.size, a.device), a.shape)[indices]
        operands = flatten(broadcast_to(operands, picked.shape))
        order = apply("argsort", flatten(picked), axis=0)
        places, totals = flatten(picked)[order], cast(operands, result_type(a, operands))[order]
        # Each operand takes in the earlier ones for its place, twice as many each time.
        for reach in (1 << step for step in range(max(places.size - 1, 0).bit_length())):
            merged = self._merge(totals[:-reach], totals[reach:])
            totals[reach:] = apply(
                "where", places[:-reach] == places[reach:], merged, totals[reach:]
            )
        values = reshape(a, -1, copy=True)
        values[places] = self._function(values[places], totals)  # The last for a place wins.
        a[...] = reshape(values, a.shape)

    def _merge(self, first: Array, second: Array) -> Array:
        """The operand that has the effect of these two, one after the other."""
        if self.__name__ != "divide":
            raise TypeError(f"{self.__name__}.at depends on the order of its indices")
        return first * second

    def _as_results(self, x: Array) -> Array:
        nothing = x[None][:0]
        return cast(x, self._function(nothing, nothing).dtype)

    def _reduce(self, x: Array, axes: tuple[int, ...], initial: ArrayLike | None) -> Array:
        x = moveaxis(merge_axes_last(self._as_results(x), axes), -1, 0)
        initial = self.identity if initial is None and len(x) == 0 else initial
        if initial is not None:
            start = cast(full((1, *x.shape[1:]), initial, device=x.device), x.dtype)
            x = concat([start, x])
        if len(x) == 0:
            raise ValueError(f"{self.__name__} of no elements needs an initial value")
        return self._fold(x, len(axes))

    def _fold(self, x: Array, merged_axes: int) -> Array:
        """Reduces the first axis, which is not empty."""
        if merged_axes > 1:
            raise ValueError(f"{self.__name__} depends on the order, so it takes one axis")
        result = _core.copy(x[0, ...])
        for item in x[1:]:
            result = self._function(result, item)
        return result

    def _accumulate(self, x: Array, axis: int) -> Array:
        x = self._as_results(x)
        results: list[Array] = []
        for item in moveaxis(x, axis, 0):
            results.append(self._function(results[-1], item) if results else item)
        return stack(results, axis) if results else _core.copy(x)


class Associative(Binary):
    """The order of its operands does not matter, so long axes take few ops."""

    def __init__(
        self,
        function: Callable[..., Array],
        identity: float | None,
        reduce_op: str | None,
        scan_op: str | None,
    ) -> None:
        super().__init__(function)
        self.identity, self._reduce_op, self._scan_op = identity, reduce_op, scan_op

    def reduceat(
        self,
        array: ArrayLike,
        indices: ArrayLike,
        axis: int = 0,
        dtype: DTypeLike | None = None,
        out: Array | None = None,
    ) -> Array:
        """Reduces from each index to the next, or to the end. A run has at least one element."""
        x = moveaxis(cast(array, dtype), axis, 0)
        starts, size = asarray(indices, int, device=x.device), len(x)
        if starts.ndim != 1:
            raise ValueError(f"indices must be a vector, not of shape {starts.shape}")
        # runs[i] reduces the `width` elements from i on. The bits of a length say which to take.
        runs = self._reduce(x[None], (0,), None)
        result = runs[apply("where", starts < 0, size, starts)]  # A negative index is an error.
        stops = concat([starts, full(1, size, device=x.device)])[1:]
        places, lengths = starts + 1, apply("maximum", stops - starts - 1, 0)
        for width in (1 << bit for bit in range(max(size - 1, 0).bit_length())):
            taken = lengths & width
            longer = self._function(result, runs[apply("minimum", places, len(runs) - 1)])
            result = apply("where", (taken != 0)[:, *[None] * (x.ndim - 1)], longer, result)
            places, runs = places + taken, self._function(runs[:-width], runs[width:])
        return exactly_into(out, cast(moveaxis(result, 0, axis), dtype))

    def _reduce(self, x: Array, axes: tuple[int, ...], initial: ArrayLike | None) -> Array:
        if self._reduce_op is None or (x.size == 0 and self.identity is None):
            return super()._reduce(x, axes, initial)
        result = apply(self._reduce_op, x, axes=axes)
        if initial is None:
            return result
        return self._function(result, full((), initial, dtype=result.dtype, device=x.device))

    def _merge(self, first: Array, second: Array) -> Array:
        return self._function(first, second)

    def _fold(self, x: Array, merged_axes: int) -> Array:
        while len(x) > 1:
            half = len(x) // 2
            pairs = self._function(x[:half], x[half : 2 * half])
            x = concat([pairs, x[-1:]]) if len(x) % 2 else pairs
        return _core.copy(x[0, ...])

    def _accumulate(self, x: Array, axis: int) -> Array:
        if self._scan_op is not None:
            return apply(self._scan_op, x, axis=axis)
        x, reach = _core.copy(self._as_results(x)), 1
        while reach < x.shape[axis]:
            later = along(axis, slice(reach, None))
            x[later] = self._function(x[along(axis, slice(-reach))], x[later])
            reach *= 2
        return x


def associative(
    identity: float | None = None, reduce_op: str | None = None, scan_op: str | None = None
) -> Callable[[Callable[..., Array]], Associative]:
    """A decorator. The ops, if given, do all of reduce() and accumulate()."""
    return lambda function: Associative(function, identity, reduce_op, scan_op)
