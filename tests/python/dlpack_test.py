"""DLPack, checked on the capsules' own bytes, as another library would read them."""

import ctypes

import numpy as np
import pytest

import farhand as fh
from conftest import assert_same

pytestmark = pytest.mark.usefixtures("session")

UINT, BFLOAT = 1, 4  # Of DLDataTypeCode.
VALUES = [[1.0, -2.5, 0.0], [3.0, np.inf, 0.5]]
BITS = [[0x3F80, 0xC020, 0x0000], [0x4040, 0x7F80, 0x3F00]]


class DLTensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device", ctypes.c_int32 * 2),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
    )


def tensor_in(capsule, versioned):
    pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    if versioned:  # The version, the owner, the deleter and the flags come first.
        return DLTensor.from_address(pointer_of(capsule, b"dltensor_versioned") + 32)
    return DLTensor.from_address(pointer_of(capsule, b"dltensor"))


class Producer:
    """Exports a NumPy array, with some fields of its DLTensor replaced."""

    def __init__(self, array, **fields):
        self.array, self.fields = array, fields

    def __dlpack_device__(self):
        return (1, 0)

    def __dlpack__(self, *, max_version=None, **options):
        capsule = self.array.__dlpack__(max_version=max_version)
        for name, value in self.fields.items():
            setattr(tensor_in(capsule, max_version is not None), name, value)
        return capsule


class UnversionedProducer(Producer):
    def __dlpack__(self, stream=None):
        return super().__dlpack__()


@pytest.mark.parametrize("max_version", [None, (1, 0)])
@pytest.mark.parametrize("copy", [None, True])
def test_bfloat16_is_exported(max_version, copy):
    capsule = fh.asarray(VALUES, dtype=fh.bfloat16).__dlpack__(max_version=max_version, copy=copy)
    tensor = tensor_in(capsule, max_version is not None)
    assert (tensor.code, tensor.bits, tensor.lanes) == (BFLOAT, 16, 1)
    assert tensor.shape[: tensor.ndim] == [2, 3]
    assert ctypes.string_at(tensor.data, 12) == np.uint16(BITS).tobytes()


@pytest.mark.parametrize("producer", [Producer, UnversionedProducer])
@pytest.mark.parametrize("key", [..., np.s_[::-1, ::2], np.s_[0, 1, ...], np.s_[:0]])
def test_bfloat16_is_imported(producer, key):
    x = fh.from_dlpack(producer(np.uint16(BITS)[key], code=BFLOAT))
    assert_same(x, np.array(VALUES, fh.bfloat16)[key])


def test_uint16_stays_uint16():
    x = fh.from_dlpack(Producer(np.uint16(BITS)))
    assert_same(x, np.uint16(BITS))
    capsule = x.__dlpack__()
    assert tensor_in(capsule, False).code == UINT


def test_a_pending_negation_or_conjugation_is_applied():
    class Negated(Producer):
        def resolve_neg(self):
            return Producer(-self.array)

    class Conjugated(Producer):
        def resolve_conj(self):
            return Producer(self.array.conj())

    assert_same(fh.from_dlpack(Negated(np.array([1.0, 2.0]))), [-1.0, -2.0])
    assert_same(fh.from_dlpack(Conjugated(np.array([1 + 2j]))), [1 - 2j])


def test_a_tensor_without_memory_is_refused_unless_it_is_empty():
    with pytest.raises(BufferError, match="no elements in memory"):
        fh.from_dlpack(Producer(np.ones(3), data=None))
    assert_same(fh.from_dlpack(Producer(np.ones((3, 0)), data=None)), np.ones((3, 0)))


def test_what_is_no_capsule_is_refused():
    class Broken(Producer):
        def __dlpack__(self, **options):
            return self.array

    with pytest.raises(BufferError, match="capsule"):
        fh.from_dlpack(Broken(np.ones(3)))
