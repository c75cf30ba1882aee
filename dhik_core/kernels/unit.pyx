# The translation unit of the compiled kernels. primitives.py documents these types.

cimport cython
from cython.view cimport array as cython_array
from libc.math cimport (
    acos, asin, asinh, atan2, cbrt, copysign, cos, exp, expm1, fmod, log, rint, sin, sinh, sqrt,
    tan, tanh,
)
from libc.string cimport memset

ctypedef Py_ssize_t Index
ctypedef bint Flag
ctypedef double complex Complex
ctypedef int Void

cdef struct Vec3:
    double x, y, z

cdef struct Quat:
    double w, x, y, z

cdef struct Mat3:
    Vec3 x, y, z

cdef struct Frame:
    Mat3 axes
    Vec3 origin

cdef struct Channels:
    double first, second, third, fourth

cdef struct ChordVector:
    double axial
    Complex transverse

cdef struct BendMeasures:
    Complex bow, first_bend
    double mean_square, mean_bend, max_bend

cdef struct CurveSample:
    double axial
    Complex fixed, offset

cdef struct Range:
    Vec3 low, high

# Cython cannot check the buffer format of a struct with a doubly nested field after its first.
cdef struct JointParameterization:
    Mat3 basis
    Vec3 low, high, low_radii, high_radii
    Flag is_euler, is_minimal_euler, is_free

cdef struct JointMotion:
    Quat rotation
    Mat3 rates

cdef struct ProjectedWeights:
    Vec3 diagonal, normal

ctypedef int[::1] IndexArray
ctypedef double[::1] FloatArray
ctypedef Complex[::1] ComplexArray
ctypedef Vec3[::1] Vec3Array
ctypedef Quat[::1] QuatArray
ctypedef Mat3[::1] Mat3Array
ctypedef Frame[::1] FrameArray
ctypedef CurveSample[::1] CurveSampleArray
ctypedef Range[::1] RangeArray
ctypedef JointParameterization[::1] ParameterizationArray
ctypedef ProjectedWeights[::1] ProjectedWeightsArray
ctypedef const double[:, :] Input2
ctypedef const double[:, :, :] Input3
ctypedef const double[:, :, :, :] Input4
ctypedef const float[::1] SingleInput1
ctypedef float[:, :, ::1] SingleOutput3
ctypedef double[::1] Output1
ctypedef double[:, ::1] Output2
ctypedef double[:, :, ::1] Output3
ctypedef double[:, :, :, ::1] Output4

cdef inline Complex make_complex(double real, double imag) noexcept nogil:
    cdef Complex value
    value.real = real
    value.imag = imag
    return value

cdef cython_array allocate_zeros(Index count, Index item_size, str item_format):
    cdef cython_array items = cython_array((max(count, 1),), item_size, item_format)
    memset(items.data, 0, items.len)
    return items

cdef IndexArray allocate_indices(Index count):
    return allocate_zeros(count, sizeof(int), "i")

cdef FloatArray allocate_floats(Index count):
    return allocate_zeros(count, sizeof(double), "d")

cdef ComplexArray allocate_complexes(Index count):
    return allocate_zeros(count, sizeof(Complex), "Zd")

cdef Vec3Array allocate_vectors(Index count):
    return allocate_zeros(count, sizeof(Vec3), "3d")

cdef QuatArray allocate_quaternions(Index count):
    return allocate_zeros(count, sizeof(Quat), "4d")

cdef Mat3Array allocate_matrices(Index count):
    return allocate_zeros(count, sizeof(Mat3), "9d")

cdef FrameArray allocate_frames(Index count):
    return allocate_zeros(count, sizeof(Frame), "12d")

cdef CurveSampleArray allocate_curve_samples(Index count):
    return allocate_zeros(count, sizeof(CurveSample), "dZdZd")

cdef RangeArray allocate_ranges(Index count):
    return allocate_zeros(count, sizeof(Range), "6d")

cdef ParameterizationArray allocate_parameterizations(Index count):
    return allocate_zeros(count, sizeof(JointParameterization), "21d3i")

cdef ProjectedWeightsArray allocate_projected_weights(Index count):
    return allocate_zeros(count, sizeof(ProjectedWeights), "6d")

@cython.final
cdef class ReferenceList:
    cdef Index count
    cdef unsigned long long[::1] addresses

    def __init__(self, Index capacity):
        self.addresses = allocate_zeros(capacity, sizeof(unsigned long long), "Q")

    cdef Void append(self, object item) except -1 nogil:
        self.addresses[self.count] = <size_t><void*>item
        self.count += 1

    cdef void* get_item(self, Index index) except NULL nogil:
        return <void*><size_t>self.addresses[index]

include "tags.py"
include "columns.py"
include "math/scalar.py"
include "math/vector.py"
include "math/matrix.py"
include "math/quaternion.py"
include "math/euler.py"
include "math/linear_system.py"
include "math/root_finding.py"
include "array_access.py"
include "channels.py"
include "kinematics.py"
include "position/geometry.py"
include "position/stereographic.py"
include "position/problem.py"
include "position/alignment.py"
include "position/gap_closure.py"
include "position/two_bone.py"
include "position/curl.py"
include "position/bending.py"
include "position/fabrik.py"
include "position/deflection.py"
include "position/curve_fit.py"
include "position/arc.py"
include "position/catenary.py"
include "position/sinusoid.py"
include "position/helix.py"
include "position/elastic.py"
include "position/profile.py"
include "position/blends.py"
include "position/solver.py"
include "position/diagnostics.py"
include "link_rotations.py"
include "optimizer/parameterization.py"
include "optimizer/feasible_set.py"
include "optimizer/joint_limits.py"
include "optimizer/state.py"
include "optimizer/system.py"
include "optimizer/tasks.py"
include "optimizer/constraints.py"
include "optimizer/problem.py"
include "optimizer/least_squares.py"
include "optimizer/search.py"
include "pose/aim_task.py"
include "pose/goal_chain.py"
include "pose/start_pose.py"
include "pose/reach.py"
include "pose/floor.py"
include "pose/path_freedom.py"
include "pose/twist.py"
include "pose/analytic.py"
include "pose/body_state.py"
include "pose/workspace.py"
include "pose/evaluation.py"
include "pose/shared_joints.py"
include "pose/fallback.py"
include "pose/initial_guess.py"
include "pose/refinement.py"
include "pose/failure_causes.py"
include "pose/outcomes.py"
include "pose/aim.py"
include "pose/group.py"
include "pose/interpolation.py"
include "pose/influence.py"
include "pose/body_step.py"
include "pose/body.py"
include "batch/conversions.py"
include "batch/mirror.py"
include "batch/positions.py"
include "batch/poses.py"
include "batch/foot_roll.py"
include "batch/scene_goals.py"
include "batch/scenes.py"
