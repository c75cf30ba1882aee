"""The layout of the tables that Python and kernels exchange. Each batch entry is one row."""

try:
    import cython
except ImportError:
    from . import cython_shim as cython

if not cython.compiled:
    from .primitives import Index

# The settings of a solver and its shape.
SHAPE_COLUMN = cython.declare(Index, 0)
TOLERANCE_COLUMN = cython.declare(Index, 1)
MAX_ITERATIONS_COLUMN = cython.declare(Index, 2)
STRENGTH_COLUMN = cython.declare(Index, 3)
EASE_COLUMN = cython.declare(Index, 4)
HALF_WAVES_COLUMN = cython.declare(Index, 5)
PHASE_COLUMN = cython.declare(Index, 6)
ENVELOPE_COLUMN = cython.declare(Index, 7)
TURNS_COLUMN = cython.declare(Index, 8)
HANDEDNESS_COLUMN = cython.declare(Index, 9)
TAPER_RADIUS_COLUMN = cython.declare(Index, 10)
TAPER_PITCH_COLUMN = cython.declare(Index, 11)
DIRECTION_COLUMN = cython.declare(Index, 12)
"""A catenary's gravity, an elastic curve's end direction, or a curve's side."""
KEEPS_SIDE_COLUMN = cython.declare(Index, DIRECTION_COLUMN + 3)
SETTING_COLUMN_COUNT = cython.declare(Index, KEEPS_SIDE_COLUMN + 1)

# A goal, which starts with the settings of its solver.
TARGET_COLUMN = cython.declare(Index, SETTING_COLUMN_COUNT)
TIP_COLUMN = cython.declare(Index, TARGET_COLUMN + 3)
POLE_COLUMN = cython.declare(Index, TIP_COLUMN + 3)
SIDE_COLUMN = cython.declare(Index, POLE_COLUMN + 3)
ORIENTATION_COLUMN = cython.declare(Index, SIDE_COLUMN + 6)
ROLL_FROM_COLUMN = cython.declare(Index, ORIENTATION_COLUMN + 4)
FLOOR_COLUMN = cython.declare(Index, ROLL_FROM_COLUMN + 4)
FLOOR_SIDE_COLUMN = cython.declare(Index, FLOOR_COLUMN + 4)
INFLUENCE_COLUMN = cython.declare(Index, FLOOR_SIDE_COLUMN + 1)
TWIST_COLUMN = cython.declare(Index, INFLUENCE_COLUMN + 1)
SOFTNESS_COLUMN = cython.declare(Index, TWIST_COLUMN + 1)
WEIGHT_COLUMN = cython.declare(Index, SOFTNESS_COLUMN + 1)
HAS_POLE_COLUMN = cython.declare(Index, WEIGHT_COLUMN + 1)
HAS_SIDE_COLUMN = cython.declare(Index, HAS_POLE_COLUMN + 1)
HAS_ORIENTATION_COLUMN = cython.declare(Index, HAS_SIDE_COLUMN + 1)
HAS_ROLL_FROM_COLUMN = cython.declare(Index, HAS_ORIENTATION_COLUMN + 1)
HAS_FLOOR_COLUMN = cython.declare(Index, HAS_ROLL_FROM_COLUMN + 1)
FLOOR_THICKNESS_COLUMN = cython.declare(Index, HAS_FLOOR_COLUMN + 1)
"""A scene goal's, in world units."""
PULL_COLUMN = cython.declare(Index, FLOOR_THICKNESS_COLUMN + 1)
AIM_AXIS_COLUMN = cython.declare(Index, PULL_COLUMN + 1)
AIM_UP_COLUMN = cython.declare(Index, AIM_AXIS_COLUMN + 3)
GOAL_COLUMN_COUNT = cython.declare(Index, AIM_UP_COLUMN + 3)

# The diagnostics of a position solve, and the outcome of a goal.
ERROR_COLUMN = cython.declare(Index, 0)
STATUS_COLUMN = cython.declare(Index, 1)
LENGTH_COLUMN = cython.declare(Index, 2)

ITERATIONS_COLUMN = cython.declare(Index, 3)
INNER_REACH_COLUMN = cython.declare(Index, 4)
REACH_COLUMN = cython.declare(Index, 5)
PARAMETER_COLUMN = cython.declare(Index, 6)
REASON_COLUMN = cython.declare(Index, 7)
DEVIATION_COLUMN = cython.declare(Index, 8)
BEND_DIRECTION_COLUMN = cython.declare(Index, 9)
DIAGNOSTIC_COLUMN_COUNT = cython.declare(Index, BEND_DIRECTION_COLUMN + 3)

LIMITED_JOINT_COLUMN = cython.declare(Index, 3)
GAVE_WAY_COLUMN = cython.declare(Index, 4)
PROBLEM_COLUMN = cython.declare(Index, 5)
"""The input of the goal's position solve, as the columns of a goal up to its side."""
POINTS_COLUMN = cython.declare(Index, PROBLEM_COLUMN + SIDE_COLUMN + 3)
"""For each joint and the tip, its solved position and its start position in the position solve."""
POINT_COLUMN_COUNT = cython.declare(Index, 6)

# The limits of one joint: a row of values for X, Y and Z each.
LOCKED_ROW = cython.declare(Index, 0)
LIMITED_ROW = cython.declare(Index, 1)
MINIMUM_ROW = cython.declare(Index, 2)
MAXIMUM_ROW = cython.declare(Index, 3)
STIFFNESS_ROW = cython.declare(Index, 4)
EULER_LIMITED_ROW = cython.declare(Index, 5)
EULER_MINIMUM_ROW = cython.declare(Index, 6)
EULER_MAXIMUM_ROW = cython.declare(Index, 7)
EULER_ORDER_ROW = cython.declare(Index, 8)
LIMIT_ROW_COUNT = cython.declare(Index, 9)
