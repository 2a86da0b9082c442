"""The C library as ctypes sees it. Tests hold these structs and signatures to its headers."""

import ctypes
import dataclasses
from ctypes import CFUNCTYPE, POINTER, c_char_p, c_double, c_int32, c_int64, c_uint64, c_void_p
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import numpy as np

TYPES: dict[str, Any] = {
    "int32": c_int32,
    "int64": c_int64,
    "id": c_uint64,
    "double": c_double,
    "text": c_char_p,
    "pointer": c_void_p,
    "pointers": POINTER(c_void_p),
    "statistics": c_double * 4,
    "void": None,
}


class Struct(ctypes.Structure):
    """Begins with its size. `layout` lists the other fields, as in "int32: a b; text: c"."""

    every: ClassVar[list[type["Struct"]]] = []

    def __init__(self, **fields: object) -> None:
        super().__init__(size=ctypes.sizeof(self), **fields)


def _struct(name: str, layout: str) -> type[Struct]:
    runs = (run.split(":") for run in f"int32: size; {layout}".split(";"))
    fields = [(field, TYPES[kind.strip()]) for kind, names in runs for field in names.split()]
    Struct.every.append(type(f"hlm_{name}", (Struct,), {"_fields_": fields}))
    return Struct.every[-1]


OptionInfo = _struct("option_info", "int32: used_for; text: name values default_value help")
ProblemInfo = _struct(
    "problem_info",
    """int32: reserved; int64: variables poses fixed_variables unused_variables factors components;
    double: chi2; int64: observations observations_behind""",
)
TypeInfo = _struct(
    "type_info", "int32: variable_count residual_size measurement_size; int64: factors"
)
Evaluation = _struct(
    "evaluation",
    """int32: count; int64: first; pointers: values; pointer: measurements residuals;
    pointers: jacobians; pointer: stream; int32: device reserved""",
)
FactorDefinition = _struct(
    "factor_definition",
    """int32: variable_count; pointer: manifolds value_sizes; int32: residual_size measurement_size;
    pointer: evaluate user; int32: finite_differences on_device""",
)
TrajectoryError = _struct(
    "trajectory_error",
    """int32: reserved; int64: poses true_poses matched; text: matched_by alignment; double: scale;
    statistics: position rotation relative_position relative_rotation""",
)
Iteration = _struct(
    "iteration",
    """int32: iteration accepted reserved; double: chi2 cost damping seconds;
    int64: linear_iterations; double: linear_residual""",
)
Summary = _struct(
    "summary",
    """int32: iterations; text: termination; double: initial_chi2 final_chi2 final_cost;
    int64: observations_behind;
    text: gauge device device_name method solver preconditioner precision init ordering reductions;
    int32: threads ranks promoted plan_reused;
    int64: unknowns factorizations linear_iterations factor_nonzeros; double: factor_flops;
    int64: device_bytes; double: seconds device_start_seconds compile_seconds""",
)
CovarianceSummary = _struct(
    "covariance_summary",
    """int32: frame; text: device gauge; int64: undetermined_count weak_count;
    pointer: undetermined weak; double: rounding seconds""",
)
Diagnosis = _struct(
    "diagnosis",
    """int32: step_size undetermined direction_count; pointer: directions; double: dilution;
    text: text""",
)
IncrementalInfo = _struct(
    "incremental_info",
    """int32: reserved; int64: variables factors priors unknowns held_poses factor_nonzeros bytes
    updates iterations eliminated_variables relinearized_variables; double: factor_flops""",
)
ReplaySummary = _struct(
    "replay_summary",
    """int32: reserved; text: termination device_name; double: initial_chi2 chi2_before_closing
    final_chi2 final_cost seconds update_seconds slowest_update_seconds closing_seconds""",
)
Matrix = _struct(
    "matrix",
    """int32: format part base number memory; int64: rows columns entries;
    pointer: starts row_indices column_indices values;
    int32: block_height block_width block_order reserved""",
)
Vectors = _struct("vectors", "int32: number memory count; int64: length stride; pointer: values")
LinearSummary = _struct(
    "linear_summary",
    """int32: threads; text: device device_name solver precision ordering preconditioner;
    int64: blocks factor_nonzeros; double: factor_flops; int64: bytes pivotings rank failed_row;
    int32: promoted refinements; int64: iterations; double: residual backward_error
    analyse_seconds factor_seconds solve_seconds device_start_seconds""",
)

EvaluateCallback = CFUNCTYPE(c_int32, c_void_p, POINTER(Evaluation))
IterationCallback = CFUNCTYPE(c_int32, c_void_p, POINTER(Iteration))
ReplayCallback = CFUNCTYPE(c_int32, c_void_p, c_int64, c_int64)
ReadCallback = CFUNCTYPE(None, c_void_p, c_int64, c_int64)
# Its `user` is a list. No Python code runs, so no signal's exception can get lost in it.
collect_warning = CFUNCTYPE(None, ctypes.py_object, c_char_p)(list.append)

# Per kind of handle, its functions with the arguments after the handle. All return a status.
_METHODS = {
    "options": {"set": "text text"},
    "problem": {
        "add_variables": "int32 int32 int64 pointer pointer",
        "add_factors": "int32 int64 pointer pointer pointer",
        "add_factors_whole": "int32 int64 pointer pointer int64 pointer",
        "set_factors": "int32 int64 int64 pointer pointer",
        "get_factors": "int32 int64 int64 pointer pointer pointer pointer",
        "set_loss": "int32 int64 int64 text",
        "set_values": "int64 pointer pointer",
        "get_values": "int64 pointer pointer",
        "set_fixed": "int64 pointer int32",
        "set_fixed_components": "int64 pointer pointer int32",
        "count": "pointer pointer",
        "get_ids": "int64 pointer",
        "get_spaces": "int64 pointer pointer pointer",
        "describe": "pointer",
        "find_factor": "int64 pointer pointer",
        "score_factors": "int64 pointer pointer",
        "define_formula": "text pointer",
        "define_callback": "pointer pointer",
        "describe_type": "int32 pointer",
        "check_jacobians": "int32 double pointer pointer",
        "read": "text pointer",
        "write": "text pointer",
        "generate": "text pointer pointer",
        "trajectory_error": "pointer pointer pointer",
    },
    "solver": {
        "set_order": "int64 pointer",
        "solve": "pointer",
        "get_summary": "pointer",
        "get_stage": "int32 pointer pointer",
    },
    "covariance": {
        "compute": "pointer int32 pointer",
        "get_summary": "pointer",
        "diagnose": "id pointer",
        "get": "int32 int64 pointer pointer pointer",
        "write": "text int64 pointer pointer",
    },
    "report": {
        "add_iteration": "pointer",
        "write": "text text pointer pointer pointer",
    },
    "incremental": {
        "add_variables": "int32 int32 int64 pointer pointer",
        "add_factors": "int32 int64 pointer pointer pointer text pointer",
        "define_formula": "text pointer",
        "define_callback": "pointer pointer",
        "remove_factors": "int64 pointer",
        "set_fixed": "int64 pointer int32",
        "marginalize": "int64 pointer",
        "discard": "",
        "update": "pointer",
        "converge": "pointer",
        "get_values": "int64 pointer pointer",
        "get_spaces": "int64 pointer pointer pointer",
        "score": "pointer pointer",
        "describe": "pointer",
        "replay": "pointer pointer pointer pointer pointer",
    },
    "linear": {
        "set_stream": "pointer",
        "set_order": "int64 pointer",
        "analyse": "pointer pointer",
        "factor": "pointer",
        "solve": "pointer pointer",
        "factor_and_solve": "pointer pointer pointer",
        "residual": "pointer pointer pointer",
        "get_summary": "pointer",
    },
    "bsr": {
        "set_stream": "pointer",
        "borrow": "pointer pointer",
        "multiply": "int32 double pointer double pointer",
    },
    "matrices": {
        "read": "text pointer",
        "read_vectors": "text pointer",
        "write": "text pointer",
        "write_vectors": "text pointer",
        "linearize": "pointer int32 pointer pointer pointer",
    },
}
_OF_A_PROBLEM = ("solver", "covariance", "report")


def _list_signatures() -> dict[str, str]:
    """Each function's result, and then its arguments."""
    signatures = {
        "version": "text",
        "customary_format": "text text",
        "option_describe": "int32 int32 pointer",
        "problem_on_warning": "void pointer pointer pointer",
        "problem_on_read": "void pointer pointer pointer",
        "solver_on_iteration": "void pointer pointer pointer",
    }
    for kind, methods in _METHODS.items():
        signatures[f"{kind}_create"] = "int32 pointer" + " pointer" * (kind in _OF_A_PROBLEM)
        signatures[f"{kind}_destroy"] = "void pointer"
        signatures[f"{kind}_message"] = "text pointer"
        signatures |= {f"{kind}_{name}": f"int32 pointer {rest}" for name, rest in methods.items()}
    return signatures


def _bind() -> dict[str, Any]:
    try:
        library = ctypes.CDLL(str(Path(__file__).parent / "lib" / "libhelmert.so.0"))
    except OSError as error:
        raise ImportError(f"{error}; install the package with pip, which builds it") from None
    functions = {name: library[f"hlm_{name}"] for name in SIGNATURES}
    for name, function in functions.items():
        function.restype, *function.argtypes = (TYPES[kind] for kind in SIGNATURES[name].split())
    return functions


SIGNATURES = _list_signatures()
_FUNCTIONS = _bind()


def _as_argument(value: object) -> object:
    if isinstance(value, np.ndarray):
        return value.ctypes.data
    return ctypes.byref(value) if isinstance(value, Struct) else value


def invoke(name: str, *arguments: object) -> Any:
    """Calls hlm_NAME without the GIL. Arrays and structs go by their address."""
    return _FUNCTIONS[name](*map(_as_argument, arguments))


def decode(text: bytes | None) -> str:
    return (text or b"").decode(errors="backslashreplace")


Record = TypeVar("Record")


def to_record(record: type[Record], struct: Struct, **fields: object) -> Record:
    """Fills a dataclass with `fields`, and otherwise with the struct's fields of the same names."""
    for field in dataclasses.fields(record):  # type: ignore[arg-type]
        if field.name not in fields:
            value = getattr(struct, field.name)
            convert: Any = decode if field.type is str else field.type
            fields[field.name] = convert(value)
    return record(**fields)
