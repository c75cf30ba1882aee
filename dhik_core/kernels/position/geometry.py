"""The measurements of a chain, in units of its own length."""

try:
    import cython
except ImportError:
    from .. import cython_shim as cython

if not cython.compiled:
    from ..array_access import read_point
    from ..math.matrix import transform_vector
    from ..math.scalar import RATIO_EPSILON, ROUNDING_EPSILON, square
    from ..math.vector import (
        ZERO,
        add,
        add_scaled,
        dot,
        get_basis_vector,
        norm,
        normalize,
        orthogonalize,
        reject,
        scale,
        subtract,
    )
    from ..primitives import (
        FloatArray,
        Index,
        Input3,
        Mat3,
        Vec3,
        Vec3Array,
        Void,
        allocate_floats,
        allocate_vectors,
        sqrt,
    )

FLOAT32_NOISE = cython.declare(cython.double, 4e-6)
"""An offset below this many chain lengths is the rounding error of a float32 pose."""


@cython.cclass
class ChainGeometry:
    """A polyline. The caller sets `link_count` and `links`, and `measure_chain` sets the rest.

    Attributes:
        links: The link vectors, which `measure_chain` divides by `length`.
        lengths: The length of each link. They add up to 1.
        midpoints: The arc length from the root to the middle of each link.
        length: The total length, in the caller's unit.
        chord: The unit vector from the root to the tip.
        distance: The distance from the root to the tip.
        significant_count: The number of links that are longer than `FLOAT32_NOISE`.
        first_index: The first of those links.
    """

    link_count: Index
    links: Vec3Array
    lengths: FloatArray
    midpoints: FloatArray
    length: float
    chord: Vec3
    distance: float
    significant_count: Index
    first_index: Index
    longest_index: Index
    max_length: float

    def __init__(self, link_count: Index) -> None:
        self.link_count = link_count
        self.links = allocate_vectors(link_count)
        self.lengths = allocate_floats(link_count)
        self.midpoints = allocate_floats(link_count)


@cython.cfunc
@cython.nogil
def load_links(chain: ChainGeometry, points: Input3, batch_index: Index) -> Void:
    """Set `chain.links` from `points` `(B, link_count + 1, 3)`."""
    point = read_point(points, batch_index, 0)
    for index in range(chain.link_count):
        next_point = read_point(points, batch_index, index + 1)
        chain.links[index], point = subtract(next_point, point), next_point


@cython.cfunc
@cython.nogil
def measure_chain(chain: ChainGeometry) -> Void:
    total_length = 0.0
    for index in range(chain.link_count):
        chain.lengths[index] = norm(chain.links[index])
        total_length += chain.lengths[index]
    factor = 1.0 / total_length if total_length > 0.0 else 1.0
    tip, arc_length = ZERO, 0.0
    chain.length, chain.max_length = total_length, 0.0
    chain.significant_count = chain.first_index = chain.longest_index = 0
    for index in range(chain.link_count):
        link, length = scale(chain.links[index], factor), chain.lengths[index] * factor
        tip = add(tip, link)
        arc_length += length
        chain.links[index] = link
        chain.lengths[index] = length
        chain.midpoints[index] = arc_length - 0.5 * length
        if length > FLOAT32_NOISE:
            if chain.significant_count == 0:
                chain.first_index = index
            chain.significant_count += 1
        if length > chain.max_length:
            chain.longest_index, chain.max_length = index, length
    chain.distance = norm(tip)
    chain.chord = normalize(tip) if chain.distance >= FLOAT32_NOISE else get_first_direction(chain)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def get_first_direction(chain: ChainGeometry) -> Vec3:
    """Return the direction of the first significant link, or +Z if there is none."""
    return normalize(chain.links[chain.first_index]) if chain.length > 0.0 else get_basis_vector(2)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def get_bend_weight(midpoint: float) -> float:
    """Return a link's weight in a mean offset from the chord that favors the first bend."""
    return square(square(1.0 - midpoint))


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def find_bend_direction(chain: ChainGeometry) -> Vec3:
    """Return the unit vector from the chord toward the joints, or zero for a straight chain."""
    weighted_sum = ZERO
    for index in range(chain.link_count):
        weighted_sum = add_scaled(
            weighted_sum, chain.links[index], get_bend_weight(chain.midpoints[index])
        )
    offset = orthogonalize(weighted_sum, chain.chord)
    if norm(offset) <= FLOAT32_NOISE:
        offset = find_largest_offset(chain)
    return normalize(offset) if norm(offset) > FLOAT32_NOISE else ZERO


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def find_largest_offset(chain: ChainGeometry) -> Vec3:
    """Return the vector from the chord to the joint that is farthest from it."""
    point, largest = ZERO, ZERO
    for index in range(chain.link_count):
        point = add(point, chain.links[index])
        offset = reject(point, chain.chord)
        if dot(offset, offset) > dot(largest, largest):
            largest = offset
    return reject(largest, chain.chord)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def compute_discretization_factor(chain: ChainGeometry) -> float:
    """Return `1 - Σ length³`: the shortening by a small bend, relative to a smooth curve's."""
    cube_sum = 0.0
    for index in range(chain.link_count):
        cube_sum += chain.lengths[index] * square(chain.lengths[index])
    return max(1.0 - cube_sum, 0.0) + ROUNDING_EPSILON


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def compute_bow_scale(chain: ChainGeometry) -> float:
    """Return the factor that gives `get_bow_profile` a mean square of 1."""
    return sqrt(3.0 / compute_discretization_factor(chain))


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def get_bow_profile(chain: ChainGeometry, index: Index) -> float:
    """Return the slope of link `index` in an even bend."""
    return 1.0 - 2.0 * chain.midpoints[index]


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def get_s_curve_profile(chain: ChainGeometry, index: Index) -> float:
    """Return its slope in an S-curve: the normalized second Legendre polynomial, averaged."""
    midpoint = chain.midpoints[index]
    return sqrt(5.0) * (
        6.0 * midpoint * (midpoint - 1.0) + 1.0 + 0.5 * square(chain.lengths[index])
    )


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def transport_side(root_axes: Mat3, bend_direction: Vec3, stored_chord: Vec3, chord: Vec3) -> Vec3:
    """Rotate a stored bend direction by the shortest arc from its own chord to the unit `chord`.

    Args:
        root_axes: The frame in which `bend_direction` and `stored_chord` are given.
    """
    direction = transform_vector(root_axes, bend_direction)
    bisector = add(normalize(transform_vector(root_axes, stored_chord)), chord)
    factor = 2.0 * dot(direction, chord) / (dot(bisector, bisector) + RATIO_EPSILON)
    return add_scaled(direction, bisector, -factor)
