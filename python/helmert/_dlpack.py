"""Where an array's numbers lie. For a GPU's arrays, DLPack says so."""

import ctypes
from ctypes import POINTER, c_int32, c_int64, c_uint8, c_uint16, c_uint64, c_void_p
from typing import Any, NamedTuple

import numpy as np

from ._errors import InputError

_LEGACY_STREAM = 1  # DLPack's name for CUDA's default stream


class _Tensor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("device_type", c_int32),
        ("device", c_int32),
        ("ndim", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    )


_open_capsule = ctypes.PYFUNCTYPE(POINTER(_Tensor), ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Memory(NamedTuple):
    address: int
    device: int | None
    owner: object  # keeps the address good


def _is_contiguous(tensor: _Tensor) -> bool:
    expected = 1
    for axis in reversed(range(tensor.ndim if tensor.strides else 0)):
        if tensor.shape[axis] > 1 and tensor.strides[axis] != expected:
            return False
        expected *= tensor.shape[axis]
    return True


def locate(array: Any, stream: int, name: str) -> Memory:
    """The array's producer has `stream` wait for the work that fills it."""
    if isinstance(array, np.ndarray):
        memory = Memory(array.ctypes.data, None, array)
        contiguous = array.flags.c_contiguous and array.flags.aligned
    else:
        # The capsule stays unconsumed, so it releases the tensor by itself.
        capsule = array.__dlpack__(stream=stream or _LEGACY_STREAM)
        tensor = _open_capsule(capsule, b"dltensor").contents
        memory = Memory((tensor.data or 0) + tensor.byte_offset, tensor.device, capsule)
        contiguous = _is_contiguous(tensor)
    if not contiguous:
        raise InputError(f"{name} is strided; give each of its vectors in one piece")
    return memory
