"""A rig's numeric inputs on one frame as a flat float32 array, and samples of it over frames."""

import math
from collections.abc import Callable, Sequence
from inspect import isbuiltin
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Object, PoseBone
from numpy.typing import NDArray

from ..blender.armature import get_rotation_property
from ..blender.arrays import Array, Floats
from .rig_lookup import JobDescriptor, RigLookup

Source = Callable[[Floats], None]
"""Writes current values to a flat view of the buffer."""

_BULK_READ_RATIO = 4
"""Reading one bone by itself costs about as much as reading this many in bulk."""
_TRUE_THRESHOLD = 1 - float(np.finfo(np.float32).eps)
"""A driver sets a boolean only with a value above this."""
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class Field(NamedTuple):
    """The location of an array in the buffer."""

    start: int
    stop: int
    shape: tuple[int, ...]


class InputBuffer:
    """Collects fields, then reads them. Only animated values are read more than once.

    It references the rig's memory, so it must not be read once `lookup` is invalid.

    Args:
        job: During evaluation, the job whose driver copies replace their originals. It supplies
            the rotation channels itself, since those hold its previous output.

    Attributes:
        time: The animation time of the current read.
        is_live: Whether it is read during evaluation.
        object_matrices: The fields that hold an object's matrix. No other field may depend on the
            location of an object, since a sampler may compute these from F-curves.
    """

    def __init__(self, lookup: RigLookup, job: JobDescriptor | None = None) -> None:
        self.lookup, self.time, self.is_live = lookup, 0.0, job is not None
        channels = job.copied_channels if job else []
        self._copies = lookup.rig.dhik_driver_copies[job.copies_key] if job and channels else None
        self._copy_indices = {channel: index for index, channel in enumerate(channels)}
        self.object_matrices: list[tuple[Object, Field]] = []
        self._initial_values: list[float] = []
        self._sources: list[tuple[Source, int, int]] = []
        self._values: Floats | None = None
        self._views: list[tuple[Source, Any]] = []

    @property
    def value_count(self) -> int:
        return len(self._initial_values)

    def read(self, time: float) -> Floats:
        """Return the buffer, which the next call overwrites."""
        if self._values is None:
            values = self._values = np.array(self._initial_values, np.float32)
            # Blender's `foreach_get` gets the buffer of a memoryview faster than an array's.
            self._views = [
                (source, (values.data if isbuiltin(source) else values)[start:stop])
                for source, start, stop in self._sources
            ]
        self.time = time
        for source, view in self._views:
            source(view)
        return self._values

    def list_animated_offsets(self) -> list[int]:
        """Return the offsets of the values that `read` updates."""
        return [offset for _, start, stop in self._sources for offset in range(start, stop)]

    def add_constant(self, values: Sequence[float], *shape: int) -> Field:
        start = len(self._initial_values)
        self._initial_values += values
        return Field(start, len(self._initial_values), shape)

    def add_source(self, source: Source, *shape: int) -> Field:
        field = self.add_constant([0.0] * math.prod(shape), *shape)
        self._sources.append((source, field.start, field.stop))
        return field

    def replace_values(self, source: Source, start: int, stop: int) -> None:
        """Read the values from `start` to `stop`, of a field that exists, from `source`."""
        self._sources.append((source, start, stop))

    def add_properties(self, structs: Sequence[Any], names: tuple[str, ...]) -> Field:
        """Add two or more scalar properties of parts of the rig: `(len(structs), len(names))`."""
        get_values = attrgetter(*names)
        values = [value for struct in structs for value in get_values(struct)]
        if structs and isinstance(values[0], str):
            values = [get_number(struct, name) for struct in structs for name in names]
        field = self.add_constant(values, len(structs), len(names))
        for name in self.lookup.animated_names.intersection(names):
            offsets = range(field.start + names.index(name), field.stop, len(names))
            for struct, offset in zip(structs, offsets, strict=True):
                if not self._add_driver_copy(struct, name, 0, offset):
                    self._sources.append((_make_property_source(struct, name), offset, offset + 1))
        return field

    def add_bone_vectors(self, bones: Sequence[PoseBone], name: str, size: int) -> Field:
        """Add a vector property of `bones`: `(n, size)`."""
        values = [value for bone in bones for value in getattr(bone, name)[:]]
        field = self.add_constant(values, len(bones), size)
        if name in self.lookup.animated_names:
            self._add_bone_sources(bones, [(name, size)] * len(bones), field)
            for bone, index in np.ndindex(field.shape) if self._copy_indices else ():
                self._add_driver_copy(bones[bone], name, index, field.start + bone * size + index)
        return field

    def add_bone_matrices(self, bones: Sequence[PoseBone]) -> Field:
        """Add the evaluated matrices of `bones`, column by column: `(n, 16)`."""
        field = self.add_constant([0.0] * (16 * len(bones)), len(bones), 16)
        self._add_bone_sources(bones, [("matrix", 16)] * len(bones), field)
        return field

    def add_rotations(self, bones: Sequence[PoseBone]) -> Field:
        """Add the channels of `bones`, each in its rotation mode: `(n, 4)`."""
        properties = [get_rotation_property(bone.rotation_mode) for bone in bones]
        rows = (getattr(bone, name)[:] for bone, (name, _) in zip(bones, properties, strict=True))
        field = self.add_constant(
            [value for row in rows for value in (*row, 0.0)[:4]], len(bones), 4
        )
        if not self.is_live and any(name in self.lookup.animated_names for name, _ in properties):
            self._add_bone_sources(bones, properties, field)
        return field

    def _add_bone_sources(
        self, bones: Sequence[PoseBone], properties: list[tuple[str, int]], field: Field
    ) -> None:
        bone_indices, stride = self.lookup.bone_indices, field.shape[1]
        if len(set(properties)) > 1 or _BULK_READ_RATIO * len(bones) < len(bone_indices):
            starts = range(field.start, field.stop, stride)
            for bone, (name, size), start in zip(bones, properties, starts, strict=True):
                array: Any = bone.path_resolve(name, False)
                self._sources.append((array.foreach_get, start, start + size))
            return
        (name, size), read_all = properties[0], self.lookup.rig.pose.bones.foreach_get
        scratch = np.zeros(len(bone_indices) * size + 1, np.float32)  # It ends with a padding zero.
        indices = np.full(field.shape, -1)
        indices[:, :size] = [[size * bone_indices[bone.name]] for bone in bones] + np.arange(size)
        all_values, indices = scratch[:-1], indices.ravel()

        def read_in_bulk(output: Floats) -> None:
            read_all(name, all_values)
            output[:] = scratch[indices]

        self._sources.append((read_in_bulk, field.start, field.stop))

    def _add_driver_copy(self, struct: Any, name: str, index: int, offset: int) -> bool:
        """Read a property from the copy of its driver. Return whether there is one."""
        for driven_name in (name, "enabled") if name == "mute" else (name,):
            channel = self._copy_indices and (struct.path_from_id(driven_name), index)
            if channel and channel in self._copy_indices:
                source = _make_copy_source(
                    self._copies,
                    self._copy_indices[channel],
                    struct.bl_rna.properties[name],
                    is_inverted=driven_name != name,
                )
                self._sources.append((source, offset, offset + 1))
                return True
        return False


class Samples:
    """An `InputBuffer` on one or more frames.

    Args:
        first_row: The buffer on the first frame. If it is float64, one frame's arrays are views.
        columns: The m offsets whose values vary.
        table: `(frame_count, m)`, their values.
    """

    def __init__(
        self, first_row: NDArray, columns: NDArray | None = None, table: Floats | None = None
    ) -> None:
        self._first_row, self._columns, self._table = np.asarray(first_row, float), columns, table
        self.frame_count = 1 if table is None else len(table)

    def __getitem__(self, field: Field) -> Array:
        """Return `(frame_count, *shape)`, or `(1, *shape)` if the field never changes."""
        start, stop, shape = field
        values = self._first_row[start:stop]
        if self._columns is not None and self._table is not None:
            first, last = self._columns.searchsorted((start, stop))
            if first < last:
                values = np.repeat(values[None], self.frame_count, 0)
                values[:, self._columns[first:last] - start] = self._table[:, first:last]
                return values.reshape(self.frame_count, *shape)
        return values.reshape(1, *shape)

    def select_frames(self, frame_indices: NDArray) -> "Samples":
        if self._table is None:
            return self
        first_row = self._first_row.astype(np.float32)
        first_row[self._columns] = self._table[frame_indices[0]]
        return Samples(first_row, self._columns, self._table[frame_indices])

    def find_changes(self) -> NDArray[np.bool_]:
        """Return which frames `(frame_count,)` differ from the previous one. The first does."""
        is_changed = np.ones(self.frame_count, bool)
        if self._table is not None:
            is_changed[1:] = (self._table[1:] != self._table[:-1]).any(1)
        return is_changed

    def compute_digests(self, field: Field) -> NDArray[np.uint64]:
        """Return a hash of `field` for each frame, which does not depend on the other frames."""
        start, stop, _ = field
        weights = (np.arange(stop - start, dtype=np.uint64) * 2 + 1) ** 3 * _HASH_MULTIPLIER
        bits = (self._first_row[start:stop] + 0.0).astype(np.float32).view(np.uint32)
        digests = np.zeros(self.frame_count, np.uint64)
        if self._columns is not None and self._table is not None:
            first, last = self._columns.searchsorted((start, stop))
            offsets = self._columns[first:last] - start
            digests += (self._table[:, first:last] + np.float32(0)).view(np.uint32) @ weights[
                offsets
            ]
            bits[offsets] = 0
        return digests + bits @ weights


def get_number(struct: Any, name: str) -> float:
    """Return a scalar property. An enum gives its stored integer."""
    value = getattr(struct, name)
    return struct.bl_rna.properties[name].enum_items[value].value if type(value) is str else value


def _make_property_source(struct: Any, name: str) -> Source:
    def read_property(output: Floats) -> None:
        output[0] = get_number(struct, name)

    return read_property


def _make_copy_source(copies: Any, index: int, definition: Any, is_inverted: bool) -> Source:
    def read_copy(output: Floats) -> None:
        if definition.type == "BOOLEAN":
            output[0] = (copies[index] > _TRUE_THRESHOLD) != is_inverted
        elif definition.type == "ENUM":
            output[0] = int(copies[index])
        else:
            value = min(max(copies[index], definition.hard_min), definition.hard_max)
            output[0] = int(value) if definition.type == "INT" else value

    return read_copy
