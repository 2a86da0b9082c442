"""Keyword arguments, as options from the library's table."""

import difflib
import os
from collections.abc import Mapping
from typing import TypeAlias

import numpy as np

from . import _native
from ._arguments import Path, to_text
from ._errors import OK
from ._handle import Handle

Option: TypeAlias = Path | bool | int | float | np.generic | None

SOLVE, READ, GENERATE, WRITE, LINEAR, TRUTH = 1, 2, 4, 8, 16, 32


def _read_table() -> dict[str, _native.Struct]:
    table: dict[str, _native.Struct] = {}
    while _native.invoke("option_describe", len(table), row := _native.OptionInfo()) == OK:
        table[row.name.decode().replace("-", "_")] = row
    return table


_TABLE = _read_table()


def names_for(use: int) -> list[str]:
    return [name for name, row in _TABLE.items() if row.used_for & use]


def _spell(name: str, value: Option) -> bytes:
    if isinstance(value, bool | np.bool_):
        words = (b"off", b"on") if _TABLE[name].values == b"on|off" else (b"false", b"true")
        return words[bool(value)]
    if isinstance(value, int | float | np.number):
        return str(value).encode()
    if isinstance(value, str | bytes | os.PathLike):
        return to_text(value, name)
    raise TypeError(f"{name} is a {type(value).__name__}; give a string, a number or a bool")


class Options:
    """Goes where the library takes an hlm_options. None leaves an option at its default."""

    def __init__(self, use: int, given: Mapping[str, Option]) -> None:
        self._handle = Handle("options") if given else None
        self._as_parameter_ = self._handle.pointer if self._handle else None
        for name, value in given.items():
            if name not in _TABLE or not _TABLE[name].used_for & use:
                known = names_for(use)
                likely = difflib.get_close_matches(name, known) or known
                raise TypeError(f"this call has no option {name!r}; try {', '.join(likely)}")
            if self._handle and value is not None:
                self._handle.call("set", _TABLE[name].name, _spell(name, value))
