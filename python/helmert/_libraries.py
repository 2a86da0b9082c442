"""What differs between the arrays of NumPy, CuPy and PyTorch. The last two are never imported."""

import ctypes
import math
import sys
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray


class NumPy:
    on_device = False

    def __init__(self, module: ModuleType) -> None:
        self.module = module

    def to_host(self, array: Any) -> NDArray[Any]:
        return np.asarray(array)

    def to_contiguous(self, array: Any, dtype: str) -> Any:
        return np.require(array, dtype, ("C", "A", "E"))

    def empty_like(self, array: Any, shape: tuple[int, ...], dtype: str) -> Any:
        return np.empty(shape, dtype)

    def view(self, address: int, shape: tuple[int, ...], dtype: str = "float64") -> Any:
        """The library's memory. It must not reach the user, who might keep it."""
        size = math.prod(shape) * np.dtype(dtype).itemsize
        memory: Any = (ctypes.c_char * size).from_address(address) if size else bytearray()
        return np.frombuffer(memory, dtype).reshape(shape)

    def copy(self, array: Any) -> Any:
        return array.copy()

    def stream(self, array: Any) -> tuple[int, object]:
        """The address of the current stream on the array's device, and its owner."""
        return 0, None

    def synchronize(self) -> None:
        """Waits for the current device."""


def _describe_device_memory(address: int, shape: tuple[int, ...], dtype: str) -> object:
    interface = {"shape": shape, "typestr": np.dtype(dtype).str, "data": (address, False)}
    return SimpleNamespace(__cuda_array_interface__={**interface, "strides": None, "version": 2})


class CuPy(NumPy):
    on_device = True

    def to_host(self, array: Any) -> NDArray[Any]:
        return np.asarray(array.get())

    def to_contiguous(self, array: Any, dtype: str) -> Any:
        with array.device:
            return self.module.asarray(array, dtype, order="C")

    def empty_like(self, array: Any, shape: tuple[int, ...], dtype: str) -> Any:
        with array.device:
            return self.module.empty(shape, dtype)

    def view(self, address: int, shape: tuple[int, ...], dtype: str = "float64") -> Any:
        return self.module.asarray(_describe_device_memory(address, shape, dtype))

    def stream(self, array: Any) -> tuple[int, object]:
        with array.device:
            stream = self.module.cuda.get_current_stream()
        return stream.ptr, stream

    def synchronize(self) -> None:
        self.module.cuda.runtime.deviceSynchronize()


class PyTorch(NumPy):
    on_device = True

    def to_host(self, array: Any) -> NDArray[Any]:
        return np.asarray(array.detach().cpu())

    def to_contiguous(self, array: Any, dtype: str) -> Any:
        return array.detach().to(getattr(self.module, dtype)).contiguous()

    def empty_like(self, array: Any, shape: tuple[int, ...], dtype: str) -> Any:
        return self.module.empty(shape, dtype=getattr(self.module, dtype), device=array.device)

    def view(self, address: int, shape: tuple[int, ...], dtype: str = "float64") -> Any:
        return self.module.as_tensor(_describe_device_memory(address, shape, dtype), device="cuda")

    def copy(self, array: Any) -> Any:
        return array.clone()

    def stream(self, array: Any) -> tuple[int, object]:
        stream = self.module.cuda.current_stream(array.device)
        return stream.cuda_stream, stream

    def synchronize(self) -> None:
        self.module.cuda.synchronize()


LIBRARIES = {"numpy": NumPy, "cupy": CuPy, "torch": PyTorch}
HOST = NumPy(np)


def library_of(array: Any) -> NumPy:
    """All that lies in host memory counts as NumPy's."""
    if isinstance(array, np.ndarray):
        return HOST
    cupy, torch = sys.modules.get("cupy"), sys.modules.get("torch")
    if cupy and isinstance(array, cupy.ndarray):
        return CuPy(cupy)
    if torch and isinstance(array, torch.Tensor) and array.is_cuda:
        return PyTorch(torch)
    return HOST
