"""Owns the library's handles, and makes calls on them safe from threads, callbacks and signals."""

import contextlib
import ctypes
import signal
import sys
import threading
import warnings
import weakref
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any, NoReturn

import numpy as np

from ._errors import BY_STATUS, OK, Error, InputError, OutOfMemoryError, ProblemWarning
from ._native import decode, invoke

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGALRM, signal.SIGUSR1)


def on_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


class Gate:
    """Lets one call at a time into a family of handles, and brings back what callbacks raise."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.has_callbacks = False
        self.warnings: list[bytes] = []
        self._busy = False
        self._catching = False
        self._raised: BaseException | None = None

    def guard(self, callback: Callable[..., object]) -> Callable[..., int]:
        """The callback as C takes it: with `user` first, and returning 1 to stop. Only True stops,
        and not the count that a lambda around a file's `write` happens to return."""

        def guarded(_user: object, *arguments: object) -> int:
            try:
                try:
                    self._catching = True
                    answer = self._raised is not None or callback(*arguments)
                    return int(answer is True or answer is np.True_)
                finally:
                    self._catching = False
            except BaseException as error:
                self._raised = error
                return 1

        return guarded

    def _defer(self, handler: Callable[..., object]) -> Callable[[int, FrameType | None], None]:
        def deferring(number: int, frame: FrameType | None) -> None:
            try:
                handler(number, frame)
            except BaseException as error:
                if self._catching:
                    self._catching = False
                    raise
                self._raised = error

        return deferring

    @contextlib.contextmanager
    def _deferring_signals(self) -> Iterator[None]:
        """Python runs a signal's handler on entering a callback, before any `try`. There ctypes
        would drop the handler's exception, and return an undefined value to the library."""
        replaced = []
        try:
            for number in _SIGNALS:
                if callable(handler := signal.getsignal(number)):
                    deferring = self._defer(handler)
                    replaced.append((number, handler, deferring))
                    signal.signal(number, deferring)
            yield
        finally:
            for number, handler, deferring in replaced:
                if signal.getsignal(number) is deferring:
                    signal.signal(number, handler)

    def check_idle(self) -> None:
        if self._busy:
            raise InputError("a callback used the object that called it; wait until that returns")

    def enter(self, name: str, arguments: tuple[object, ...], calls_back: bool) -> Any:
        """The caller holds the lock."""
        self.check_idle()
        try:
            self._busy = True
            if not ((calls_back or self.has_callbacks) and on_main_thread()):
                return invoke(name, *arguments)
            with self._deferring_signals():
                return invoke(name, *arguments)
        finally:
            self._busy = False
            raised, self._raised = self._raised, None
            if raised is not None:
                self.warnings.clear()
                raise raised

    def warn(self) -> None:
        """Issues the library's warnings, in the name of the first caller outside this package."""
        texts, self.warnings[:] = self.warnings[:], []
        level, frame = 1, sys._getframe()
        while frame.f_back and frame.f_globals.get("__package__") == __package__:
            level, frame = level + 1, frame.f_back
        for text in texts:
            warnings.warn(decode(text), ProblemWarning, stacklevel=level)


def _destroy(kind: str, pointer: ctypes.c_void_p, _needs: object) -> None:
    # Another object's finalizer may yet use the handle. The library refuses NULL.
    address, pointer.value = pointer.value, None
    invoke(f"{kind}_destroy", address)


class Handle:
    """An hlm_KIND. It shares its parent's gate, and what is in `needs` outlives it."""

    def __init__(self, kind: str, *, parent: "Handle | None" = None) -> None:
        self.kind = kind
        self.gate: Gate = parent.gate if parent else Gate()
        self.needs: dict[str, object] = {"parent": parent}
        self.pointer = ctypes.c_void_p()
        arguments = (parent.pointer,) if parent else ()
        if invoke(f"{kind}_create", *arguments, ctypes.byref(self.pointer)) != OK:
            raise OutOfMemoryError(f"there is no memory for a new {kind}")
        # At exit, a daemon thread may still be inside the library.
        weakref.finalize(self, _destroy, kind, self.pointer, self.needs).atexit = False

    def __reduce__(self) -> NoReturn:
        raise TypeError("Helmert's objects cannot be pickled or copied; pass arrays or a file")

    def call(self, name: str, *arguments: object, calls_back: bool = False) -> bool:
        """Calls hlm_KIND_NAME, and raises its failure. False if it has not converged."""
        with self.gate.lock:
            status = self.gate.enter(f"{self.kind}_{name}", (self.pointer, *arguments), calls_back)
            failure: type[Error] | None = BY_STATUS.get(status)
            message = self.message() if failure else ""
            if self.gate.warnings:
                self.gate.warn()
        if failure:
            raise failure(message)
        return bool(status == OK)

    def message(self) -> str:
        return decode(invoke(f"{self.kind}_message", self.pointer))


@contextlib.contextmanager
def together(one: Handle, other: Handle) -> Iterator[None]:
    """Holds two families of handles, always in the same order so that threads cannot deadlock."""
    first, second = sorted((one.gate, other.gate), key=id)
    with first.lock, second.lock:
        first.check_idle()
        second.check_idle()
        yield
