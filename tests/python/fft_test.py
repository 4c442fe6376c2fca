import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes

import farhand as fh
from conftest import assert_agrees, assert_same, total

pytestmark = pytest.mark.usefixtures("session")

DTYPES = st.sampled_from(["?", "i1", "u8", "f4", "f8", "c8", "c16"])
NORMS = st.sampled_from([None, "backward", "ortho", "forward"])
SHAPES = array_shapes(min_dims=1, max_dims=4, min_side=0, max_side=6)


def signal(shape, dtype):
    real, imaginary = np.random.default_rng(1).uniform(0, 2, (2, *shape))
    return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)


@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"])
@given(SHAPES, DTYPES, st.none() | st.integers(1, 9), st.integers(-2, 1), NORMS)
def test_transforms_along_one_axis_agree_with_numpy(name, shape, dtype, n, axis, norm):
    x = signal(shape, dtype)
    if x.size == 0 and name in ("irfft", "hfft"):
        x = np.ones(3, dtype)  # NumPy reads memory that it has not written.
    assert_agrees(lambda xp, x: getattr(xp.fft, name)(x.T, n, axis, norm), x, tolerance=50)


@pytest.mark.parametrize("family", ["fft", "ifft", "rfft", "irfft"])
@given(st.sampled_from("2n"), array_shapes(min_dims=2, max_dims=4), DTYPES, NORMS, st.data())
def test_transforms_along_several_axes_agree_with_numpy(family, suffix, shape, dtype, norm, data):
    axes = data.draw(st.lists(st.integers(0, len(shape) - 1), min_size=1, unique=True))
    lengths = st.lists(st.sampled_from([-1, 1, 2, 5, 8]), min_size=len(axes), max_size=len(axes))
    options = data.draw(
        st.sampled_from(
            [{}, {"axes": axes}, {"axes": axes, "s": data.draw(lengths)}, {"s": (3, 4)}]
        )
    )
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        assert_agrees(
            lambda xp, x: getattr(xp.fft, family + suffix)(x[::-1], norm=norm, **options),
            signal(shape, dtype),
            tolerance=2000,
        )


@pytest.mark.parametrize(
    "shape", [(100_003,), (70, 4099), (4099, 70), (3, 50_000, 2), (9, 61, 530)]
)
def test_arrays_that_are_cut_into_slabs_are_whole(shape):
    host = signal(shape, "f8") - 1
    x = fh.asarray(host)
    for axis in range(len(shape)):
        half = fh.fft.rfft(x, axis=axis, norm="ortho")
        assert_same(half, np.fft.rfft(host, axis=axis, norm="ortho"), 100)
        assert_same(fh.fft.irfft(half, shape[axis], axis, "ortho"), host, 100)
    assert_same(fh.fft.fftn(x, norm="ortho"), np.fft.fftn(host, norm="ortho"), 100)


def test_a_broadcast_input_and_half_precision():
    assert_agrees(lambda xp: xp.fft.rfft2(xp.broadcast_to(xp.arange(4.0), (3, 4))), tolerance=9)
    for name in ("fft", "rfft", "irfft"):
        assert_agrees(
            lambda xp, x, name=name: getattr(xp.fft, name)(x), np.float16([1, 2, 4]), tolerance=9
        )
    assert fh.fft.fft(fh.ones(4, fh.bfloat16)).dtype == fh.complex64


@pytest.mark.parametrize("n", [1, 2, 7, 8])
def test_frequencies_and_shifts_agree_with_numpy(n):
    assert_agrees(lambda xp: (xp.fft.fftfreq(n, 0.3), xp.fft.rfftfreq(n, d=0.3)))
    x = np.arange(3 * n).reshape(3, n)
    for axes in (None, 1, (0, -1)):
        assert_agrees(lambda xp, x, a=axes: (xp.fft.fftshift(x, a), xp.fft.ifftshift(x, a)), x)


def test_frequencies_take_a_dtype_and_a_device(session):
    frequencies = fh.fft.fftfreq(4, dtype=fh.float32, device="/task:1")
    assert_same(frequencies, np.float32([0, 0.25, -0.5, -0.25]))
    assert frequencies.device == session.device("/task:1")


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda fft, x: fft.fft(x, 0), ValueError),
        (lambda fft, x: fft.fft(x, 2.0), TypeError),
        (lambda fft, x: fft.fft(x, norm="both"), ValueError),
        (lambda fft, x: fft.fft(x[0, 0]), IndexError),
        (lambda fft, x: fft.rfft(x * 1j), TypeError),
        (lambda fft, x: fft.irfft(x[:, :1]), ValueError),
        (lambda fft, x: fft.fft2(x[0]), IndexError),
        (lambda fft, x: fft.fftn(x, (2,), (0, 1)), ValueError),
        (lambda fft, x: fft.fftfreq(2.5), ValueError),
        (lambda fft, x: fft.fftfreq(-2), ValueError),
    ],
)
def test_mistakes_raise_what_they_do_in_numpy(call, error):
    for xp in (np, fh):
        with pytest.raises(error):
            call(xp.fft, xp.ones((2, 3)))


def test_out_gets_the_result_and_nothing_is_fetched(session):
    fetched = total(session, "bytes_to_clients")
    out = fh.zeros((2, 2), fh.complex128)
    assert fh.fft.rfft2(fh.ones((2, 3)), out=out) is out
    assert total(session, "bytes_to_clients") == fetched
    assert_same(out, [[6 + 0j, 0], [0, 0]])


def test_a_transform_counts_its_working_memory():
    with fh.local(1, memory_limit=40 << 20) as small:
        x = fh.ones(1 << 20, fh.complex128, device=small.device("/cpu:0"))
        with pytest.raises(fh.OutOfMemory):
            fh.fft.fft(x).wait()
        assert fh.fft.fft(x.reshape(1024, 1024))[0, 0].item() == 1024
