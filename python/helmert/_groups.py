"""The manifolds. Each class names a kind of variable, and its instances are what a traced residual
receives for one."""

import math
from typing import Any, ClassVar, NamedTuple, TypeAlias, TypeVar, overload

import numpy as np

from ._arguments import to_integer
from ._errors import InputError
from ._trace import Node, gather, objects, scatter

Element = TypeVar("Element", bound="Group")


def _vector(value: Any, size: int, name: str) -> Node:
    entries = objects(value)
    if entries.ndim > 1 or entries.size != size:
        raise InputError(f"{name} has shape {entries.shape}; give ({size},)")
    return gather(entries)


class Group:
    _manifold: ClassVar[int]
    _size: ClassVar[int]
    _steps: ClassVar[int]
    _dimension: ClassVar[int]  # of the points that it moves
    __array_ufunc__ = None

    def __init__(self, *parts: Any) -> None:
        """From its numbers or its parts, in a variable's order. A quaternion has unit length."""
        flat = (objects(part.values if isinstance(part, Group) else part).flat for part in parts)
        name = type(self).__name__
        numbers = _vector([entry for part in flat for entry in part], self._size, f"this {name}")
        self._node = Node(name.lower() + "({})", numbers)

    @classmethod
    def _of(cls: type[Element], node: Node) -> Element:
        element = cls.__new__(cls)
        element._node = node
        return element

    @classmethod
    def exp(cls: type[Element], tangent: Any) -> Element:
        """The inverse of `log`."""
        name = cls.__name__.lower()
        return cls._of(Node(name + "_exp({})", _vector(tangent, cls._steps, "tangent")))

    def log(self) -> Any:
        """The velocity, then the rotation. Of Sim3: the rotation, the velocity, the scale's log."""
        return scatter(Node("log({})", self._node), (self._steps,))

    def inverse(self: Element) -> Element:
        return self._of(Node("inverse({})", self._node))

    @property
    def values(self) -> Any:
        """Its numbers, as a variable holds them."""
        return scatter(self._node, (self._size,))

    @overload
    def __mul__(self: Element, other: Element) -> Element: ...
    @overload
    def __mul__(self, other: Any) -> Any: ...
    def __mul__(self, other: Any) -> Any:
        """The product with another element, or a point moved from the body into the world."""
        if not isinstance(other, Group):
            point = _vector(other, self._dimension, "the point")
            return scatter(Node("{} * {}", self._node, point), (self._dimension,))
        if type(other) is not type(self):
            raise TypeError(f"{type(self).__name__} and {type(other).__name__} have no product")
        return self._of(Node("{} * {}", self._node, other._node))


class _Rotation(Group):
    def matrix(self) -> Any:
        return scatter(Node("matrix({})", self._node), (self._dimension, self._dimension))


class SO2(_Rotation):
    """A rotation in the plane: theta."""

    _manifold, _size, _steps, _dimension = 4, 1, 1, 2


class SO3(_Rotation):
    """A rotation in space: qx qy qz qw."""

    _manifold, _size, _steps, _dimension = 5, 4, 3, 3


class _Pose(Group):
    @property
    def position(self) -> Any:
        return scatter(self._node, (self._dimension,))


class SE2(_Pose):
    """A pose in the plane: x y theta."""

    _manifold, _size, _steps, _dimension = 1, 3, 3, 2

    @property
    def rotation(self) -> SO2:
        return SO2._of(Node("rotation({})", self._node))


class _SpatialPose(_Pose):
    @property
    def rotation(self) -> SO3:
        return SO3._of(Node("rotation({})", self._node))


class SE3(_SpatialPose):
    """A pose in space: x y z qx qy qz qw."""

    _manifold, _size, _steps, _dimension = 2, 7, 6, 3


class Sim3(_SpatialPose):
    """A pose with a scale: x y z qx qy qz qw s."""

    _manifold, _size, _steps, _dimension = 3, 8, 7, 3

    @property
    def scale(self) -> Any:
        return self.values[-1]


# A group, `float` for one number, a vector's size, or an array's shape.
Space: TypeAlias = type[Group] | type[float] | int | tuple[int, ...]

VECTOR = 0
MOST_VALUES = 16384
GROUPS: dict[int, type[Group]] = {group._manifold: group for group in (SE2, SE3, Sim3, SO2, SO3)}


class Layout(NamedTuple):
    manifold: int
    shape: tuple[int, ...]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def steps(self) -> int:
        return self.size if self.manifold == VECTOR else GROUPS[self.manifold]._steps


def layout_of(space: Space, name: str) -> Layout:
    if space is float:
        return Layout(VECTOR, ())
    if isinstance(space, type) and issubclass(space, Group) and space in GROUPS.values():
        return Layout(space._manifold, (space._size,))
    if not isinstance(space, int | np.integer | tuple):
        raise TypeError(
            f"{name} cannot be {space!r}; use SE2, SE3, Sim3, SO2, SO3, float, a size or a shape"
        )
    sides = space if isinstance(space, tuple) else (space,)
    layout = Layout(VECTOR, tuple(to_integer(side, name) for side in sides))
    if not 1 <= layout.size <= MOST_VALUES:
        raise InputError(f"{name} has {layout.size} numbers; give from 1 to {MOST_VALUES}")
    return layout
