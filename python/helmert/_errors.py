"""The library's statuses, as exceptions that carry its message."""

import numpy as np
from numpy.typing import NDArray


class Error(Exception):
    """Any failure of Helmert's."""


class InputError(Error, ValueError):
    """An argument, an option or a file is wrong."""


class NumericalError(Error, ArithmeticError):
    """The numbers do not allow an answer. The message names the variable or the row at fault."""


class UnavailableError(Error, RuntimeError):
    """A device, a library or the output file is not available."""


class OutOfMemoryError(Error, MemoryError):
    """Memory ran out, on the host or on the device."""


class NotConvergedError(Error):
    """An iterative linear solve stopped early. `x` is its last iterate, of the same kind as b."""

    x: NDArray[np.floating]


class ProblemWarning(UserWarning):
    """Something in a problem or its file is doubtful, or was left out."""


OK, NOT_CONVERGED = 0, 1
BY_STATUS = {2: InputError, 3: NumericalError, 4: UnavailableError, 5: OutOfMemoryError}
