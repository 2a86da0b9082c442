"""The built-in factor types. helmert.h gives their variables, measurements and residuals."""

from ._arguments import to_choice as _to_choice
from ._factor_types import BuiltIn as _BuiltIn
from ._factor_types import FactorType as _FactorType

SE2_BETWEEN: _FactorType = _BuiltIn("SE2_BETWEEN", 0)
SE2_POINT: _FactorType = _BuiltIn("SE2_POINT", 1)
SE2_PRIOR: _FactorType = _BuiltIn("SE2_PRIOR", 2)
SE2_POSITION_PRIOR: _FactorType = _BuiltIn("SE2_POSITION_PRIOR", 3)
POINT2_PRIOR: _FactorType = _BuiltIn("POINT2_PRIOR", 4)
SE3_BETWEEN: _FactorType = _BuiltIn("SE3_BETWEEN", 5)
SE3_POINT: _FactorType = _BuiltIn("SE3_POINT", 6)
SE3_PRIOR: _FactorType = _BuiltIn("SE3_PRIOR", 7)
SE3_POSITION_PRIOR: _FactorType = _BuiltIn("SE3_POSITION_PRIOR", 8)
POINT3_PRIOR: _FactorType = _BuiltIn("POINT3_PRIOR", 9)
SIM3_BETWEEN: _FactorType = _BuiltIn("SIM3_BETWEEN", 10)
SIM3_PRIOR: _FactorType = _BuiltIn("SIM3_PRIOR", 11)
SO2_BETWEEN: _FactorType = _BuiltIn("SO2_BETWEEN", 12)
SO2_PRIOR: _FactorType = _BuiltIn("SO2_PRIOR", 13)
SO3_BETWEEN: _FactorType = _BuiltIn("SO3_BETWEEN", 14)
SO3_PRIOR: _FactorType = _BuiltIn("SO3_PRIOR", 15)
PNP: _FactorType = _BuiltIn("PNP", 16)
POINT_TO_POINT: _FactorType = _BuiltIn("POINT_TO_POINT", 17)
POINT_TO_PLANE: _FactorType = _BuiltIn("POINT_TO_PLANE", 18)
SYMMETRIC_POINT_TO_PLANE: _FactorType = _BuiltIn("SYMMETRIC_POINT_TO_PLANE", 19)

_CAMERAS = {
    "simple_pinhole": 0,
    "pinhole": 1,
    "simple_radial": 2,
    "radial": 3,
    "opencv": 4,
    "opencv_fisheye": 5,
    "full_opencv": 6,
    "fov": 7,
    "simple_radial_fisheye": 8,
    "radial_fisheye": 9,
    "thin_prism_fisheye": 10,
    "bal": 255,
}
_REPROJECTIONS = {
    camera: (
        _BuiltIn(f"reprojection({camera!r})", 256 + model),
        _BuiltIn(f"reprojection({camera!r}, rig=True)", 512 + model),
    )
    for camera, model in _CAMERAS.items()
}


def reprojection(camera: str, *, rig: bool = False) -> _FactorType:
    """A pixel, seen by "bal" or by one of COLMAP's camera models, such as "simple_radial".

    Its variables are the SE3 pose, the intrinsics, with `rig` the camera's SE3 pose on the rig, and
    the point.
    """
    return _to_choice(camera, _REPROJECTIONS, "camera")[bool(rig)]
