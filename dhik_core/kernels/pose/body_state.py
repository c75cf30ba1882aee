"""The working state of full-body IK."""

try:
    import cython
except ImportError:
    from .. import cython_shim as cython

if not cython.compiled:
    from ..array_access import create_indices
    from ..primitives import (
        Flag,
        FloatArray,
        Index,
        IndexArray,
        ProjectedWeightsArray,
        ReferenceList,
        Vec3,
        Vec3Array,
        allocate_floats,
        allocate_projected_weights,
        allocate_vectors,
    )
    from .goal_chain import GoalChain


@cython.cclass
class BodyLimb:
    """What one limb asks of the body: that its root be within a range of distances of `target`.

    Distances are in `BodyState.unit`.

    Attributes:
        max_distance: The upper end of the range. `held_distance` replaces it in the last steps.
        strength: The largest force that the limb may apply, relative to a full pull.
        force: The last step's Lagrange multiplier. It is positive toward the target.
        impulse: The sum of its forces so far, from 0 to `max_impulse`. It may take that much back
            after a step that was too long, since an elbow would show the excess by its square root.
        gradient: By joint, how fast each coordinate moves the root in `direction`, to the target.
    """

    chain: GoalChain
    target: Vec3
    min_distance: float
    max_distance: float
    held_distance: float
    strength: float
    distance: float
    force: float
    impulse: float
    max_impulse: float
    direction: Vec3
    gradient: Vec3Array

    def __init__(self, chain: GoalChain, block_count: Index) -> None:
        self.chain, self.gradient = chain, allocate_vectors(block_count)


@cython.cclass
class BodyState:
    """The joints from the hips to the roots of the limbs. Arrays are indexed by block.

    Args:
        joints: Parents first, so the hips come first.
        up: A unit vector, or zeros.

    Attributes:
        unit: The length of the longest limb.
        max_lift: How far the hips may translate along `up`.
        max_angles: About the most that each joint rotates.
        moment_arms: Each joint's longest path to the root of a limb, plus part of that limb.
        curvatures: How fast the last forces change with each block's coordinates.
        couplings: Row by row, how far a unit force on one limb moves the root of another.
    """

    joints: IndexArray
    joint_count: Index
    hips_depth: Index
    up: Vec3
    translates: Flag
    owned_limbs: list
    limbs: ReferenceList
    unit: float
    max_lift: float
    travel_scale: float
    lift_excess: float
    vertical_weight: float
    horizontal_weight: float
    start_coordinates: Vec3Array
    max_angles: FloatArray
    moment_arms: FloatArray
    forces: Vec3Array
    curvatures: FloatArray
    weights: ProjectedWeightsArray
    couplings: FloatArray

    def __init__(self, joints: list, hips_depth: Index, up: list, translates: Flag) -> None:
        self.joints, self.joint_count = create_indices(joints), len(joints)
        self.hips_depth, self.translates = hips_depth, translates
        self.up = Vec3(up[0], up[1], up[2])

    def set_limbs(self, chains: list, block_count: Index) -> None:
        self.owned_limbs = [BodyLimb(chain, block_count) for chain in chains]
        self.limbs = ReferenceList(len(chains))
        for limb in self.owned_limbs:
            self.limbs.append(limb)
        self.start_coordinates = allocate_vectors(block_count)
        self.max_angles = allocate_floats(block_count)
        self.moment_arms = allocate_floats(block_count)
        self.forces = allocate_vectors(block_count)
        self.curvatures = allocate_floats(block_count)
        self.weights = allocate_projected_weights(block_count)
        self.couplings = allocate_floats(len(chains) * len(chains))
