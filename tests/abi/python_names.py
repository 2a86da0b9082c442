"""Prints the package's public names, and its functions' parameters with their positions."""

import dataclasses
import inspect

import helmert


def show_parameters(name, function):
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.kind == parameter.POSITIONAL_OR_KEYWORD:
            print(f"python {name}({position}: {parameter.name})")
        elif parameter.kind == parameter.KEYWORD_ONLY:
            print(f"python {name}({parameter.name})")


def members(owner):
    """Those that the package defines, and not Python."""
    if inspect.ismodule(owner):
        for name, value in vars(owner).items():
            is_own = getattr(value, "__module__", None) == owner.__name__
            if is_own or isinstance(value, helmert.FactorType):
                yield name, value
    elif dataclasses.is_dataclass(owner):
        yield from ((field.name, None) for field in dataclasses.fields(owner))
    elif inspect.isclass(owner):
        for base in owner.__mro__:
            if base.__module__.startswith("helmert"):
                yield from ((name, getattr(owner, name)) for name in vars(base))


def show(name, value):
    print(f"python {name}")
    if inspect.isfunction(value) or inspect.ismethod(value):
        show_parameters(name, value)
    for member, each in members(value):
        if not member.startswith("_") or (member == "__init__" and value in CONSTRUCTED):
            show(f"{name}.{member}", each)


CONSTRUCTED = (helmert.BlockMatrix, helmert.Covariance, helmert.LinearSolver)
for public in helmert.__all__:
    show(public, getattr(helmert, public))
