"""The residuals and the sparse Jacobian of one least-squares step."""

try:
    import cython
except ImportError:
    from .. import cython_shim as cython

if not cython.compiled:
    from ..math.vector import add_scaled, dot
    from ..primitives import (
        FloatArray,
        Index,
        IndexArray,
        Mat3,
        Vec3,
        Vec3Array,
        Void,
        allocate_floats,
        allocate_indices,
        allocate_vectors,
    )


@cython.cclass
class LinearSystem:
    """Rows in compressed sparse row form. Each entry holds the three derivatives for one block.

    Attributes:
        residuals: The desired value less the current one. An inequality's is positive if violated.
        row_starts: The first entry of each row, and then the number of entries.
        entry_columns: For an entry of an active row, that row's index among the active ones.
        previous_entries: The entry for the same block in an earlier active row, or -1.
        regularization: The residual that a row is left with for each unit of its multiplier.
        activations: From 0 to 1, how far each row is enforced. An equality has 1.
        right_side: The residuals that the current pass solves for.
        multipliers: The solution of the dual system: a force on each row.
    """

    row_capacity: Index
    entry_capacity: Index
    row_count: Index
    entry_count: Index
    priorities: IndexArray
    row_weights: FloatArray
    residuals: FloatArray
    row_starts: IndexArray
    entry_blocks: IndexArray
    entry_values: Vec3Array
    entry_columns: IndexArray
    previous_entries: IndexArray
    regularization: FloatArray
    activations: FloatArray
    right_side: FloatArray
    multipliers: FloatArray
    active_rows: IndexArray
    active_values: FloatArray
    gram_matrix: FloatArray

    def __init__(self) -> None:
        self.row_capacity = self.entry_capacity = 0


@cython.cfunc
@cython.with_gil
def reserve_system(system: LinearSystem, row_count: Index, entry_count: Index) -> Void:
    system.priorities = allocate_indices(row_count)
    system.row_weights = allocate_floats(row_count)
    system.residuals = allocate_floats(row_count)
    system.row_starts = allocate_indices(row_count + 1)
    system.entry_blocks = allocate_indices(entry_count)
    system.entry_values = allocate_vectors(entry_count)
    system.entry_columns = allocate_indices(entry_count)
    system.previous_entries = allocate_indices(entry_count)
    system.regularization = allocate_floats(row_count)
    system.activations = allocate_floats(row_count)
    system.right_side = allocate_floats(row_count)
    system.multipliers = allocate_floats(row_count)
    system.active_rows = allocate_indices(row_count)
    system.active_values = allocate_floats(row_count)
    system.gram_matrix = allocate_floats(row_count * row_count)
    system.row_capacity, system.entry_capacity = row_count, entry_count


@cython.cfunc
@cython.nogil
def append_entry(system: LinearSystem, block: Index, values: Vec3) -> Void:
    system.entry_blocks[system.entry_count] = block
    system.entry_values[system.entry_count] = values
    system.entry_count += 1


@cython.cfunc
@cython.nogil
def finish_row(system: LinearSystem, row: Index) -> Void:
    """Assign the entries that were appended since the previous row to `row`."""
    system.row_starts[row + 1] = system.entry_count


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def multiply_row(system: LinearSystem, row: Index, vector: Vec3Array) -> float:
    """Return the dot product of a row of the Jacobian with `vector`, which is indexed by block."""
    product = 0.0
    for entry in range(system.row_starts[row], system.row_starts[row + 1]):
        product += dot(system.entry_values[entry], vector[system.entry_blocks[entry]])
    return product


@cython.cfunc
@cython.nogil
def accumulate_row(system: LinearSystem, row: Index, factor: float, vector: Vec3Array) -> Void:
    """Add a row of the Jacobian, times `factor`, to `vector`."""
    for entry in range(system.row_starts[row], system.row_starts[row + 1]):
        block = system.entry_blocks[entry]
        vector[block] = add_scaled(vector[block], system.entry_values[entry], factor)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def append_rows(
    system: LinearSystem, first_row: Index, row_count: Index, row_length: Index
) -> Index:
    """Append rows of `row_length` entries, for the caller to set. Return the first entry."""
    first_entry = system.entry_count
    for row in range(first_row, first_row + row_count):
        system.entry_count += row_length
        finish_row(system, row)
    return first_entry


@cython.cfunc
@cython.nogil
def set_block_rows(
    system: LinearSystem, entry: Index, row_length: Index, block: Index, rows: Mat3
) -> Void:
    """Set `entry`, and the same entry of the next two rows."""
    second, third = entry + row_length, entry + 2 * row_length
    system.entry_blocks[entry] = system.entry_blocks[second] = system.entry_blocks[third] = block
    system.entry_values[entry] = rows.x
    system.entry_values[second] = rows.y
    system.entry_values[third] = rows.z
