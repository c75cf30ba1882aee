"""The integers that stand for enumerations in kernels."""

try:
    import cython
except ImportError:
    from . import cython_shim as cython

from ..status import FallbackReason, GaveWay, Reach, Status

if not cython.compiled:
    from .primitives import Index

STATUS_SUCCESS = cython.declare(Index, Status.SUCCESS.value)
STATUS_UNREACHABLE = cython.declare(Index, Status.UNREACHABLE.value)
STATUS_MAX_ITERATIONS = cython.declare(Index, Status.MAX_ITERATIONS.value)
STATUS_LIMITED = cython.declare(Index, Status.LIMITED.value)
STATUS_FLOOR = cython.declare(Index, Status.FLOOR.value)
STATUS_CONFLICT = cython.declare(Index, Status.CONFLICT.value)
STATUS_SOFTENED = cython.declare(Index, Status.SOFTENED.value)
STATUS_PULLED = cython.declare(Index, Status.PULLED.value)

RELAXED_FLOOR = cython.declare(Index, GaveWay.FLOOR.value)
RELAXED_ORIENTATION = cython.declare(Index, GaveWay.ORIENTATION.value)
RELAXED_POLE = cython.declare(Index, GaveWay.POLE.value)
RELAXED_SHAPE = cython.declare(Index, GaveWay.SHAPE.value)
RELAXED_TWIST = cython.declare(Index, GaveWay.TWIST.value)

REACH_INSIDE = cython.declare(Index, Reach.INSIDE.value)
REACH_NEARLY_STRAIGHT = cython.declare(Index, Reach.NEARLY_STRAIGHT.value)
REACH_NEARLY_FOLDED = cython.declare(Index, Reach.NEARLY_FOLDED.value)
REACH_TOO_FAR = cython.declare(Index, Reach.TOO_FAR.value)
REACH_TOO_NEAR = cython.declare(Index, Reach.TOO_NEAR.value)

REASON_NONE = cython.declare(Index, FallbackReason.NONE.value)
REASON_STRAIGHT = cython.declare(Index, FallbackReason.STRAIGHT.value)
REASON_FOLDED = cython.declare(Index, FallbackReason.FOLDED.value)
REASON_TWO_LINKS = cython.declare(Index, FallbackReason.TWO_LINKS.value)
REASON_VERTICAL_CHORD = cython.declare(Index, FallbackReason.VERTICAL_CHORD.value)
REASON_WAVE_COUNT = cython.declare(Index, FallbackReason.WAVE_COUNT.value)
REASON_SHORT_WAVE = cython.declare(Index, FallbackReason.SHORT_WAVE.value)
REASON_TURN_COUNT = cython.declare(Index, FallbackReason.TURN_COUNT.value)
REASON_TAPER = cython.declare(Index, FallbackReason.TAPER.value)
REASON_THREE_LINKS = cython.declare(Index, FallbackReason.THREE_LINKS.value)
REASON_END_DIRECTIONS = cython.declare(Index, FallbackReason.END_DIRECTIONS.value)
REASON_STRAIGHT_CURVE = cython.declare(Index, FallbackReason.STRAIGHT_CURVE.value)
REASON_OVERHANG = cython.declare(Index, FallbackReason.OVERHANG.value)
REASON_SHORT_CURVE = cython.declare(Index, FallbackReason.SHORT_CURVE.value)

SHAPE_NONE = cython.declare(Index, 0)
SHAPE_ARC = cython.declare(Index, 1)
SHAPE_CATENARY = cython.declare(Index, 2)
SHAPE_SINUSOID = cython.declare(Index, 3)
SHAPE_HELIX = cython.declare(Index, 4)
SHAPE_ELASTIC = cython.declare(Index, 5)
SHAPE_CURVE = cython.declare(Index, 6)

INHERIT_FULL = cython.declare(Index, 0)
INHERIT_FIX_SHEAR = cython.declare(Index, 1)
INHERIT_ALIGNED = cython.declare(Index, 2)
INHERIT_AVERAGE = cython.declare(Index, 3)
INHERIT_NONE = cython.declare(Index, 4)
INHERIT_NONE_LEGACY = cython.declare(Index, 5)

# The rotation modes from 0 to 5 are the Euler orders XYZ, XZY, YXZ, YZX, ZXY and ZYX.
MODE_XYZ = cython.declare(Index, 0)
MODE_QUATERNION = cython.declare(Index, 6)
MODE_AXIS_ANGLE = cython.declare(Index, 7)

# When a goal is solved, relative to the body. A limb is solved after it, and constrains it.
STAGE_TRUNK = cython.declare(Index, 0)
STAGE_LIMB = cython.declare(Index, 1)
STAGE_LAST = cython.declare(Index, 2)

# A task with a lower number takes precedence. Those of `PRIORITY_BOUND` are inequalities.
PRIORITY_BOUND = cython.declare(Index, 0)
PRIORITY_TARGET = cython.declare(Index, 1)
PRIORITY_ORIENTATION = cython.declare(Index, 2)
PRIORITY_POLE = cython.declare(Index, 3)
PRIORITY_COUNT = cython.declare(Index, 4)
