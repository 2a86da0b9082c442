"""Factor types that a Python function evaluates, a run of factors at a time."""

import ctypes
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

import numpy as np

from . import _native
from ._arguments import check_callable, shaped, to_choice, to_integer, to_reals
from ._errors import InputError
from ._factor_types import FactorType, layouts_of, name_of
from ._groups import MOST_VALUES, Space
from ._handle import Handle
from ._libraries import LIBRARIES, library_of


class _Callback(FactorType):
    def __init__(
        self,
        function: Callable[..., Any],
        jacobians: Callable[..., Any] | None,
        variables: Sequence[Space],
        data: Sequence[Space],
        size: int,
        arrays: ModuleType,
    ) -> None:
        self._function, self._jacobians = function, jacobians
        self._variables, self._data = layouts_of(variables, "variables"), layouts_of(data, "data")
        self._library = to_choice(name_of(arrays), LIBRARIES, "arrays")(arrays)
        sizes = _native.TypeInfo(
            variable_count=len(self._variables),
            residual_size=to_integer(size, "size", MOST_VALUES),
            measurement_size=sum(part.size for part in self._data),
        )
        super().__init__(name_of(function), sizes)
        self._define(Handle("problem"))  # so that a refusal comes now

    def _define(self, graph: Handle) -> tuple[int, object]:
        evaluate = _native.EvaluateCallback(graph.gate.guard(self._evaluate))
        manifolds = np.array([variable.manifold for variable in self._variables], np.int32)
        value_sizes = np.array([variable.size for variable in self._variables], np.int32)
        definition = _native.FactorDefinition(
            variable_count=self.variable_count,
            manifolds=manifolds.ctypes.data,
            value_sizes=value_sizes.ctypes.data,
            residual_size=self.residual_size,
            measurement_size=self.measurement_size,
            evaluate=ctypes.cast(evaluate, ctypes.c_void_p).value,
            finite_differences=self._jacobians is None,
            on_device=self._library.on_device,
        )
        number = ctypes.c_int32()
        graph.call("define_callback", definition, ctypes.byref(number))
        graph.gate.has_callbacks = True
        return number.value, evaluate

    def _arguments(self, run: _native.Struct) -> list[Any]:
        """Copies, which the function is free to change or to keep."""
        view, count = self._library.view, run.count
        views = [view(run.values[i], (count, *v.shape)) for i, v in enumerate(self._variables)]
        if self._data:
            rest = view(run.measurements, (count, self.measurement_size))
            for part in self._data:
                views.append(rest[:, : part.size].reshape((count, *part.shape)))
                rest = rest[:, part.size :]
        return [self._library.copy(each) for each in views]

    def _store(self, address: int, shape: tuple[int, ...], result: Any, name: str) -> None:
        if not self._library.on_device:
            result = to_reals(result, name)
        elif type(library_of(result)) is type(self._library):
            result = self._library.to_contiguous(result, "float64")
        else:
            raise TypeError(f"{name} must be on the GPU, in an array of its arguments' kind")
        if len(shape) == 3 and shape[1] == 1 and result.ndim < 3:
            shape = (shape[0], shape[2])
        self._library.view(address, shape)[...] = shaped(result, shape, name)

    def _store_jacobians(self, run: _native.Struct, blocks: Any) -> None:
        name = f"the Jacobians of {self._name}"
        if not isinstance(blocks, list | tuple) or len(blocks) != self.variable_count:
            raise InputError(f"{name} must be a list of {self.variable_count}, one per variable")
        for i, variable in enumerate(self._variables):
            shape = (run.count, self.residual_size, variable.steps)
            self._store(run.jacobians[i], shape, blocks[i], f"entry {i} of {name}")

    def _evaluate(self, pointer: Any) -> None:
        run = pointer.contents
        # The function works on its own library's stream, between two waits.
        self._library.synchronize()
        try:
            residuals = self._function(*self._arguments(run))
            shape = (run.count, self.residual_size)
            self._store(run.residuals, shape, residuals, f"the result of {self._name}")
            if run.jacobians and self._jacobians:
                self._store_jacobians(run, self._jacobians(*self._arguments(run)))
        finally:
            self._library.synchronize()


def batch_residual(
    variables: Sequence[Space],
    data: Sequence[Space] = (),
    *,
    size: int,
    jacobians: Callable[..., Sequence[Any]] | None = None,
    arrays: ModuleType = np,
) -> Callable[[Callable[..., Any]], FactorType]:
    """Makes a factor type of a function that is called while solving, for what cannot be traced.

    It gets an array per variable and per part of the data, with a row for each of n factors, and
    returns (n, size). `jacobians` gets the same, and returns (n, size, step size) per variable;
    without it, Helmert takes finite differences. With cupy or torch for `arrays`, they are on the
    GPU.
    """
    check_callable(jacobians, "jacobians")
    return lambda function: _Callback(function, jacobians, variables, data, size, arrays)
