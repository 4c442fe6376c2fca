"""Runs ops in NumPy, saves their inputs and results, and prints a line for each.

A line is `op|attributes|input files|result file`. The result is `error` where
Farhand must refuse the op. An input may also be a number, `kind:value`.
"""

import itertools
import math
import sys
import warnings
from pathlib import Path

import numpy as np

DTYPES = [
    np.dtype(code)
    for code in ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16"]
]


def named(names):
    return {name: getattr(np, name) for name in names.split()}


def only_complex(function):
    def checked(x):
        if x.dtype.kind != "c":
            raise TypeError
        return function(x)

    return checked


def floor_divide(a, b):
    """With infinities, the array API decides."""
    quotient = np.floor_divide(a, b)
    return np.where(np.isinf(a) | np.isinf(b), a / b, quotient) if a.dtype.kind == "f" else quotient


UNARY = {
    **named("abs negative sign signbit ceil floor trunc isfinite isinf isnan bitwise_invert"),
    **named("exp expm1 log log1p log2 log10 sqrt"),
    **named("sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh"),
    **{name: only_complex(function) for name, function in named("real imag conj").items()},
    "round": lambda x: x if x.dtype.kind == "b" else np.round(x),
}
BINARY = {
    **named("add subtract multiply divide remainder pow maximum minimum"),
    **named("equal not_equal less less_equal greater greater_equal"),
    **named("atan2 copysign hypot logaddexp nextafter"),
    **named("bitwise_and bitwise_or bitwise_xor bitwise_left_shift bitwise_right_shift"),
    "floor_divide": floor_divide,
}
REDUCTIONS = {"sum": np.sum, "prod": np.prod, "mean": np.mean, "max": np.max, "min": np.min}
ARG_REDUCTIONS = {"argmax": np.argmax, "argmin": np.argmin}

# NumPy orders complex numbers. The array API, and Farhand, do not.
NEEDS_ORDER = {
    "maximum",
    "minimum",
    "max",
    "min",
    "sort",
    "argsort",
    "searchsorted",
    "top_k",
    *ARG_REDUCTIONS,
} | {name for name in BINARY if name.startswith(("less", "greater"))}

random = np.random.default_rng(1)
file_numbers = itertools.count()


def sample(dtype, shape, *, edges=False):
    """Small values with ties among them, and on request the dtype's extremes."""
    low = 0 if dtype.kind in "bu" else -3
    array = np.asarray(random.integers(low, 2 if dtype.kind == "b" else 4, shape)).astype(dtype)
    if dtype.kind in "fc":
        array *= dtype.type(0.75)
    if dtype.kind == "c":
        array += 0.5j * random.integers(1, 3, shape)
    if edges and dtype.kind in "iuf":
        limits = np.finfo(dtype) if dtype.kind == "f" else np.iinfo(dtype)
        extremes = [limits.min, limits.max] + [np.nan, np.inf, -np.inf] * (dtype.kind == "f")
        for position, value in zip(random.permutation(array.size), extremes, strict=False):
            array.flat[position] = value
    return array


def encode(value):
    if isinstance(value, np.ndarray | np.generic):
        path = Path(sys.argv[1]) / f"{next(file_numbers)}.npy"
        np.save(path, value)
        return f"file:{path}"
    if isinstance(value, np.dtype):
        return f"dtype:{value.name}"
    if isinstance(value, tuple):
        return "ints:" + ";".join(map(str, value))
    return f"{type(value).__name__}:{value}"


def case(op, function, inputs, **attrs):
    """Prints what `function(*inputs)` says that `op` must give."""
    try:
        if op in NEEDS_ORDER and any(map(np.iscomplexobj, inputs)):
            raise TypeError
        result = encode(function(*inputs))
    except (TypeError, ValueError, IndexError, OverflowError):
        result = "error"
    given = ",".join(f"{k}={encode(v)}" for k, v in attrs.items() if v is not None)
    print(op, given, ",".join(map(encode, inputs)), result, sep="|")


def elementwise():
    for dtype in DTYPES:
        for op, function in UNARY.items():
            case(op, function, [sample(dtype, (3, 7), edges=True)])
        for op, function in BINARY.items():
            for shapes in [((37,), (37,)), ((2, 1, 5), (3, 1)), ((0, 3), ()), ((2,), (3,))]:
                case(op, function, [sample(dtype, shape, edges=True) for shape in shapes])
        for number in (True, 2, -1, 300, 0.5):
            case("add", np.add, [sample(dtype, (3,)), number])
            case("divide", np.divide, [number, sample(dtype, (3,))])
        case("where", np.where, [sample(DTYPES[0], (4, 1)), sample(dtype, (3,)), 1])


def promotion():
    for order in itertools.permutations(("u2", "i2", "f2")):
        case("concat", lambda *p: np.concatenate(p), [np.ones(1, code) for code in order])
    for first, second in itertools.product(DTYPES, DTYPES):
        pair = [sample(first, (2, 3)), sample(second, (3,))]
        case("multiply", np.multiply, pair)
        case("where", np.where, [sample(DTYPES[0], (3,)), *pair])
        if first.kind != "c" or second.kind in "bc":
            # Out of range, a float's cast to an integer is undefined.
            wild = first.kind != "f" or second.kind not in "iu"
            source = sample(first, (9,), edges=True) if wild else abs(pair[0])
            case("cast", lambda x, to=second: x.astype(to), [source], dtype=second)


def reductions():
    shapes = [((2, 3, 4), axes) for axes in (None, (), (0,), (-1,), (0, 2), (3,), (1, 1))]
    shapes += [((), None), ((0, 3), (0,)), ((0, 3), (1,)), ((3, 1100), (0,)), ((1100,), (0,))]
    for dtype, (shape, axes) in itertools.product(DTYPES, shapes):
        keep = bool(random.integers(2))
        # Sums of extremes, and long products, depend on the order of the terms.
        for op, function in REDUCTIONS.items():
            x = sample(dtype, shape, edges=op in ("max", "min"))
            if op != "prod" or dtype.kind in "biu" or (x.size < 100 and axes is not None):
                case(
                    op,
                    lambda x, f=function, a=axes, k=keep: f(x, a, keepdims=k),
                    [x],
                    axes=axes,
                    keepdims=keep,
                )
        if axes is None or len(axes) == 1:
            axis = axes and axes[0]
            for (op, function), edges in itertools.product(ARG_REDUCTIONS.items(), (False, True)):
                x = sample(dtype, shape, edges=edges)
                case(
                    op,
                    lambda x, f=function, a=axis, k=keep: f(x, a, keepdims=k),
                    [x],
                    axis=axis,
                    keepdims=keep,
                )


def along_an_axis():
    for dtype, shape, axis in itertools.product(DTYPES, [(3, 40), (0, 2), ()], (0, -1)):
        x = sample(dtype, shape, edges=True)
        if shape:  # NumPy lets a scalar pass for a vector.
            case(
                "cumulative_sum",
                lambda x, a=axis: np.cumsum(x, a),
                [sample(dtype, shape)],
                axis=axis,
            )
            case("argsort", lambda x, a=axis: np.argsort(x, a, stable=True), [x], axis=axis)
            few = sample(dtype, shape)[:, :5]
            case("cumulative_prod", lambda x, a=axis: np.cumprod(x, a), [few], axis=axis)
        for right, side in enumerate(("left", "right")):
            inputs = [np.sort(sample(dtype, (9,), edges=True)), x]
            case("searchsorted", lambda *p, s=side: np.searchsorted(*p, s), inputs, right=right > 0)
        case("sort", lambda x, a=axis: np.sort(x, a), [x], axis=axis)
        case("sort", lambda x, a=axis: np.flip(np.sort(x, a), a), [x], axis=axis, descending=True)


def scatter(x, updates, indices, axis):
    np.take(x, indices, axis)  # For its checks.
    result = x.copy()
    result[(slice(None),) * (axis % x.ndim) + (indices,)] = updates
    return result


def views():
    x = sample(np.dtype("i2"), (4, 5, 6))
    for _ in range(200):
        starts, stops = (tuple(random.integers(-7, 8, 3).tolist()) for _ in range(2))
        steps = tuple(random.choice([-(2**63), -3, -1, 1, 1, 2, 2**63 - 1], 3).tolist())
        index = tuple(map(slice, starts, stops, steps))
        case("slice", lambda x, i=index: x[i], [x], starts=starts, stops=stops, steps=steps)
    for axes in [*itertools.permutations((0, -2, 2)), (0, 1), (0, 0, 1)]:
        case("transpose", lambda x, a=axes: x.transpose(a), [x], axes=axes)
    for shape in [(120,), (2, -1), (1, 4, 30, 1), (7, -1), (-1, -1), (0, -1), ()]:
        case("reshape", lambda x, s=shape: x.reshape(s), [x], shape=shape)
    for shape in [(2, 4, 5, 6), (4, 0, 6), (5, 6), (4, 5, 7), (-1, 4, 1, 6)]:
        case("broadcast_to", lambda x, s=shape: np.broadcast_to(x, s), [x[:, :1]], shape=shape)


def regions():
    def positions(x, shape, strides, offset):
        picked = np.asarray(offset + np.tensordot(strides, np.indices(shape), 1)).astype(int)
        if (picked < 0).any() or (picked >= x.size).any():
            raise ValueError
        return picked

    def assign(x, updates, **region):
        result = x.flatten()
        result[positions(x, **region)] = updates
        return result.reshape(x.shape)

    for dtype, (shape, strides, offset) in itertools.product(
        DTYPES,
        [
            ((2, 3), (1, 8), 4),
            ((3,), (-5,), 10),
            ((3,), (-5,), 9),
            ((3,), (12,), 0),
            ((), (), 23),
            ((0, 3), (99, 99), 99),
            ((1, 3), (2**62, 1), 0),
            ((3,), (2**63 - 1,), 2),
        ],
    ):
        region = {"shape": shape, "strides": strides, "offset": offset}
        x = sample(dtype, (4, 6))
        case("as_strided", lambda x, r=region: x[positions(x, **r)], [x.ravel()], **region)
        case(
            "assign", lambda *p, r=region: assign(*p, **r), [x, sample(dtype, shape[-1:])], **region
        )


def arrays():
    for dtype, axis in itertools.product(DTYPES, (0, 1, -1, 3)):
        x = sample(dtype, (2, 3, 4), edges=True)
        parts = [x, x[:, :1], x[:, :0], sample(DTYPES[1], (2, 3, 4))]
        for chosen in (parts, parts[::3]):
            case("concat", lambda *p, a=axis: np.concatenate(p, a), chosen, axis=axis)
        for indices in ([[1, -2], [0, 0]], 1, [], [4], [-5]):
            case(
                "gather",
                lambda x, i, a=axis: np.take(x, i, a),
                [x, np.array(indices, "i4")],
                axis=axis,
            )
        for indices, shape in itertools.product(([1, -1, 1], [4]), [(), (3, 1), (5,)]):
            inputs = [x, sample(dtype, shape), np.array(indices)]
            case("scatter", lambda *p, a=axis: scatter(*p, a), inputs, axis=axis)
    for dtype, value in itertools.product(DTYPES, (True, 7, 2.5)):
        case(
            "fill",
            lambda d=dtype, v=value: np.full((2, 3), v, d),
            [],
            shape=(2, 3),
            dtype=dtype,
            value=value,
        )


def matrices():
    shapes = [
        ((3, 4), (4, 5)),
        ((4,), (4,)),
        ((4,), (2, 4, 3)),
        ((2, 3, 4), (4,)),
        ((2, 1, 3, 4), (5, 4, 1)),
        ((3, 0), (0, 2)),
        ((0, 3), (3, 2)),
        ((2, 600), (600, 3)),
        ((520, 2), (2, 515)),
        ((3, 4), (5, 3)),
        ((), (3,)),
        ((2, 3, 3), (4, 3, 3)),
    ]
    for dtype, pair in itertools.product(DTYPES, shapes):
        case("matmul", np.matmul, [sample(dtype, shape) for shape in pair])


def in_double(function):
    """The fused ops promote as exp does, and take no complex numbers."""

    def promoted(*inputs):
        dtype = np.exp(np.zeros(0, np.result_type(*inputs))).dtype
        if dtype.kind == "c":
            raise TypeError
        return function(*(np.asarray(x, np.float64) for x in inputs)).astype(dtype)

    return promoted


def softmax(x, axis):
    powers = np.exp(x - x.max(axis, keepdims=True, initial=-np.inf))
    return powers / powers.sum(axis, keepdims=True)


def layer_norm(x, weight, bias):
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 0.5) * weight + bias


def top_k(x, k, axis):
    if not 0 <= k <= x.shape[axis]:
        raise ValueError
    return np.take(np.flip(np.sort(x, axis), axis), np.arange(k), axis)


def neural():
    erfc = np.vectorize(math.erfc, otypes="d")
    slope = -2 * math.sqrt(2 / math.pi)
    for dtype, shape in itertools.product(DTYPES, [(3, 37), (0, 2), (2, 0)]):
        x = sample(dtype, shape)
        above = abs(x) if dtype.kind != "c" else x  # The left tail magnifies rounding.
        case("gelu", in_double(lambda x: x * erfc(-x / math.sqrt(2)) / 2), [above])
        tanh_form = in_double(lambda x: x / (1 + np.exp(slope * (x + 0.044715 * x**3))))
        case("gelu_tanh", tanh_form, [above])
        for axis, k in itertools.product((0, -1), (0, 2, 4)):
            wild = sample(dtype, shape, edges=True)
            case("top_k", lambda x, k=k, a=axis: top_k(x, k, a), [wild], axis=axis, k=k)
            case("softmax", in_double(lambda x, a=axis: softmax(x, a)), [x], axis=axis)
        for weight in (sample(dtype, shape[-1:]), sample(dtype, ()), sample(dtype, (5,))):
            case("layer_norm", in_double(layer_norm), [x, weight, 64], axis=-1, epsilon=0.5)


def transforms():
    """Of whole numbers and at most four of them, so that the results are exact."""
    for dtype, axis in itertools.product(map(np.dtype, ("i2", "f4", "f8", "c8", "c16")), (0, -1)):
        x = random.integers(-9, 9, (4, 5, 2)).astype(dtype)
        if dtype.kind == "c":
            x += 1j * random.integers(-9, 9, x.shape)
        size = x.shape[axis]
        case("fft", lambda x, a=axis: np.fft.fft(x, axis=a), [x], axis=axis)
        inverse = {"inverse": True, "scale": 1 / size}
        case("fft", lambda x, a=axis: np.fft.ifft(x, axis=a), [x], axis=axis, **inverse)
        case("rfft", lambda x, a=axis: np.fft.rfft(x, axis=a), [x], axis=axis)
        half = x.take(range(size // 2 + 1), axis)
        summed = lambda x, a=axis, n=size: np.fft.irfft(x, n, a, "forward")  # noqa: E731
        case("irfft", summed, [half], axis=axis, n=size)
    case("fft", np.fft.fft, [np.zeros((2, 0))], axis=1)
    case("irfft", lambda x: np.fft.irfft(x, 0), [np.zeros(1)], axis=0, n=0)


def shared_between_threads():
    """Large enough to be cut up, and of sizes that do not divide."""
    for dtype in map(np.dtype, ("i2", "f4", "f8")):
        wide, long = sample(dtype, (67, 4133)), sample(dtype, (300_001,))
        case("add", np.add, [wide, wide[:, :1]])
        case("tanh", np.tanh, [wide])
        case("cast", lambda x: x.astype("f8"), [wide.reshape(67, 1, -1)], dtype=np.dtype("f8"))
        case("gather", lambda x, i: x[:, i], [wide, random.integers(-99, 99, 1500)], axis=1)
        case("sort", lambda x: np.sort(x)[::-1], [long], axis=0, descending=True)
        case("argsort", lambda x: np.argsort(x, stable=True), [long], axis=0)
        for x, axis in ((wide, 0), (wide, 1), (long, 0), (long[1:].reshape(-1, 3), 0)):
            case("sum", lambda x, a=axis: x.sum(a), [x], axes=(axis,))
            case("argmax", lambda x, a=axis: x.argmax(a), [x], axis=axis)
        case("sort", np.sort, [wide], axis=1)
        for pair in ([wide[:, 0], wide], [wide, wide[0]], [wide[:, :60].reshape(67, 2, 30)] * 2):
            case("matmul", np.matmul, [pair[0], pair[1].mT if pair[1].ndim > 2 else pair[1]])


warnings.simplefilter("ignore")
for family in (elementwise, promotion, reductions, along_an_axis, views, regions, arrays, matrices):
    family()
neural()
transforms()
shared_between_threads()
