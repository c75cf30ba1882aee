"""The interpreted meaning of the types and functions that `unit.pyx` declares in C."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Index = int
Flag = bool
Complex = complex
Void = int | None
"""The return type of a kernel with no result. In C it is an int that signals an exception."""

acos, asin, asinh, atan2 = math.acos, math.asin, math.asinh, math.atan2
cbrt, copysign, cos, exp, expm1 = math.cbrt, math.copysign, math.cos, math.exp, math.expm1
fmod, log, sin, sinh, sqrt = math.fmod, math.log, math.sin, math.sinh, math.sqrt
tan, tanh = math.tan, math.tanh
make_complex = complex


def rint(value: float) -> float:
    return float(round(value))


class Vec3(NamedTuple):
    x: float
    y: float
    z: float


class Quat(NamedTuple):
    w: float
    x: float
    y: float
    z: float


class Mat3(NamedTuple):
    """A matrix as its three columns."""

    x: Vec3
    y: Vec3
    z: Vec3


class Frame(NamedTuple):
    """An affine transform."""

    axes: Mat3
    origin: Vec3


class Channels(NamedTuple):
    """A rotation's four values in its rotation mode."""

    first: float
    second: float
    third: float
    fourth: float


class ChordVector(NamedTuple):
    """A vector in the chord frame. The real axis of `transverse` is the bend direction."""

    axial: float
    transverse: complex


class BendMeasures(NamedTuple):
    """How a start pose is bent, in its chord frame.

    Attributes:
        bow: The projection of its stereographic directions on an even bend.
        first_bend: Its mean offset from the chord, weighted toward the root.
        mean_square: That of its stereographic directions.
        mean_bend: The mean of `ChainProblem.joint_bends`, and `max_bend` the largest.
    """

    bow: complex
    first_bend: complex
    mean_square: float
    mean_bend: float
    max_bend: float


class CurveSample(NamedTuple):
    """A point of a curve family, whose transverse part is `fixed + width * offset`."""

    axial: float
    fixed: complex
    offset: complex


class Range(NamedTuple):
    low: Vec3
    high: Vec3


class JointParameterization(NamedTuple):
    """Three coordinates of a joint in which its limits are a box and an ellipse.

    The first coordinate is a twist. The others are Euler angles or, for a swing, twice the two
    vector components of its quaternion.

    Attributes:
        basis: A signed permutation. Its columns are the joint's axes for the three coordinates.
        low_radii: The squared radii of the swing ellipse on the negative side, in `y` and `z`.
        is_minimal_euler: The angles must be the smaller of a rotation's two sets of Euler angles.
        is_free: There are no bounds, and the coordinates are relative to the initial rotation.
    """

    basis: Mat3
    low: Vec3
    high: Vec3
    low_radii: Vec3
    high_radii: Vec3
    is_euler: bool
    is_minimal_euler: bool
    is_free: bool


class JointMotion(NamedTuple):
    """A local rotation, and its angular velocity for each coordinate, about its own axes."""

    rotation: Quat
    rates: Mat3


class ProjectedWeights(NamedTuple):
    """The matrix `diag(diagonal) - normal normalᵀ`, which maps a joint's force to its step."""

    diagonal: Vec3
    normal: Vec3


IndexArray = list[int]
FloatArray = list[float]
ComplexArray = list[complex]
Vec3Array = list[Vec3]
QuatArray = list[Quat]
Mat3Array = list[Mat3]
FrameArray = list[Frame]
CurveSampleArray = list[CurveSample]
RangeArray = list[Range]
ParameterizationArray = list[JointParameterization]
ProjectedWeightsArray = list[ProjectedWeights]

# The caller's arrays, by their number of axes. An output is C-contiguous.
Input2 = NDArray[np.float64]
Input3 = NDArray[np.float64]
Input4 = NDArray[np.float64]
SingleInput1 = NDArray[np.float32]
SingleOutput3 = NDArray[np.float32]
Output1 = NDArray[np.float64]
Output2 = NDArray[np.float64]
Output3 = NDArray[np.float64]
Output4 = NDArray[np.float64]


def allocate_indices(count: int) -> list[int]:
    return [0] * count


def allocate_floats(count: int) -> list[float]:
    return [0.0] * count


def _allocate_records(count: int) -> list[Any]:
    """Return an uninitialized array. Unlike in C, reading an unwritten item raises an error."""
    return [None] * count


allocate_complexes = allocate_vectors = allocate_quaternions = _allocate_records
allocate_matrices = allocate_frames = allocate_curve_samples = allocate_ranges = _allocate_records
allocate_parameterizations = allocate_projected_weights = _allocate_records


class ReferenceList:
    """A list of objects that is usable without the GIL. In C, it does not keep them alive."""

    def __init__(self, capacity: int) -> None:
        self.count, self._items = 0, list[Any]([None] * capacity)

    def append(self, item: object) -> None:
        self._items[self.count] = item
        self.count += 1

    def get_item(self, index: int) -> Any:
        return self._items[index]
