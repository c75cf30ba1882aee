"""Measuring a goal's start pose, and merging the links that must not bend into segments."""

try:
    import cython
except ImportError:
    from .. import cython_shim as cython

if not cython.compiled:
    from ..kinematics import KinematicModel, update_path_frames
    from ..math.vector import ZERO, compute_distance, norm, scale, subtract
    from ..primitives import Flag, Index, Void
    from .goal_chain import GoalChain, get_chain_joint, get_chain_point

NEGLIGIBLE_LENGTH = cython.declare(cython.double, 1e-3)
"""A link below this fraction of the longest is rounding noise, and has no meaningful direction."""


@cython.cfunc
@cython.nogil
def capture_start_pose(chain: GoalChain, model: KinematicModel) -> Void:
    """Set `chain.start` from the model's current rotations."""
    update_path_frames(model, chain.path)
    point = chain.start.root = chain.start.points[0] = get_chain_point(chain, model, 0)
    max_length = 0.0
    for index in range(chain.link_count):
        next_point = chain.start.points[index + 1] = get_chain_point(chain, model, index + 1)
        length, point = compute_distance(next_point, point), next_point
        chain.start.lengths[index], max_length = length, max(max_length, length)
        chain.start.joint_axes[index] = model.joint_axes[get_chain_joint(chain, index)]
    merge_rigid_links(chain, NEGLIGIBLE_LENGTH * max_length)
    chain.start.chord = subtract(point, chain.start.root)
    chain.start.root_axes = model.frames[get_chain_joint(chain, 0)].axes
    chain.start.end_axes = model.frames[get_chain_joint(chain, chain.link_count - 1)].axes


@cython.cfunc
@cython.nogil
def merge_rigid_links(chain: GoalChain, negligible_length: float) -> Void:
    """Set the directions and the lengths. A segment's first link spans it, and the rest are zero.

    A joint is rigid if it is a twist joint, or if its own link or all before it are negligible.
    """
    segment_index: Index = 0
    segment_length, total_length = 0.0, 0.0
    for index in range(chain.link_count):
        length = chain.start.lengths[index]
        is_oriented: Flag = chain.goal.has_orientation and index == chain.link_count - 1
        is_rigid: Flag = (index > 0 and not is_oriented) and (
            chain.is_twist_joint[index] != 0
            or length <= negligible_length
            or 0.0 < segment_length <= negligible_length
        )
        if not is_rigid:
            segment_index, total_length = index, total_length + segment_length
        link = subtract(chain.start.points[index + 1], chain.start.points[segment_index])
        segment_length = length
        if is_rigid:
            segment_length = norm(link)
            chain.start.lengths[index], chain.start.directions[index] = 0.0, ZERO
        chain.start.is_rigid[index], chain.start.lengths[segment_index] = is_rigid, segment_length
        chain.start.directions[segment_index] = (
            scale(link, 1.0 / segment_length) if segment_length > 0.0 else ZERO
        )
    chain.start.length = total_length + segment_length
