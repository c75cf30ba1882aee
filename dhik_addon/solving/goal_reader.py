"""Reading one chain's settings and the objects that it uses."""

from collections.abc import Collection, Sequence
from typing import Any

from bpy.types import Object, PoseBone

from ...dhik_core import SceneCurve, SceneFrame
from ..blender.arrays import Array, Floats
from ..data.chains import get_chain_inputs, get_toe_bone
from ..data.clip_weight import ClipWeight
from ..data.properties import Chain
from ..data.twist_bones import get_twist_bone_names
from .body import add_attached_frame, add_bone_basis, find_attachment, may_pull
from .frame_sources import add_bone_matrix, add_object_matrix, find_input_source
from .input_buffer import Field, InputBuffer, Samples
from .inputs import SETTING_NAMES, EnumSettings, GoalExtras, GoalInputs, GoalSignature
from .root_heads import find_head_source


class StaleReaderError(Exception):
    """An input has changed its size, so the reader must be created again."""


class GoalReader:
    """Reads one chain.

    Args:
        moved_names: The bones of its job, if that has a body.

    Attributes:
        setting_fields: Its own values, and the points of its curve.
        bound_field: Those of its values that a `SceneSolver` reads only once.
        frame_fields: By input name, the matrix of its object and, if present, of its bone.
    """

    def __init__(
        self,
        buffer: InputBuffer,
        chain: Chain,
        bones: Sequence[PoseBone],
        moved_names: Collection[str],
    ) -> None:
        lookup, toe = buffer.lookup, get_toe_bone(chain, bones)
        is_pulling = chain.hips_bone in moved_names and may_pull(chain, lookup)
        roll_bone = lookup.rig.pose.bones.get(chain.roll_bone) if chain.roll_bone else None
        pivots = chain.foot_pivots[:] if roll_bone else ()
        extras = GoalExtras(
            chain.aim_axis, chain.aim_up[:], chain.aim_offset[:], chain.rotation_offset[:], pivots
        )
        self.signature = GoalSignature(
            chain.uid,
            chain.root_bone,
            chain.tip_bone,
            chain.use_rotation,
            chain.use_roll,
            get_twist_bone_names(chain, bones),
            is_pulling,
            toe and toe.name,
            None if extras == GoalExtras() else extras,
        )
        self._settings = buffer.add_properties([chain], SETTING_NAMES + ("pull",) * is_pulling)
        self._enums = buffer.add_properties([chain], EnumSettings._fields)
        self._tip = buffer.add_constant([0.0, bones[-1].bone.length * chain.use_tail, 0.0], 3)
        self._side = buffer.add_constant(chain.side[:], 2, 3) if chain.has_side else None

        self.setting_fields = [Field(self._settings.start, buffer.value_count, ())]
        self.bound_field = Field(self._enums.start, buffer.value_count, ())

        self.frame_fields: dict[str, list[Field]] = {}
        self._anchor_names: dict[str, str] = {}
        for name, chain_input in get_chain_inputs(chain, lookup.animated_names).items():
            attachment = find_attachment(chain_input, bones[0]) if moved_names else None
            if attachment and attachment.anchor_name in moved_names:
                self.frame_fields[name] = add_attached_frame(buffer, chain_input)
                self._anchor_names[name] = attachment.anchor_name
                continue
            head_source = buffer.is_live and find_head_source(chain, name, chain_input, lookup)
            source = head_source or find_input_source(chain, name, chain_input, lookup)
            self.frame_fields[name] = [add_object_matrix(buffer, source.owner)]
            if source.is_bone:
                self.frame_fields[name].append(add_bone_matrix(buffer, source))
        self.input_names = tuple((name, len(fields)) for name, fields in self.frame_fields.items())
        self.anchors = tuple(self._anchor_names.items())
        self._roll = add_bone_basis(buffer, roll_bone) if roll_bone else None
        self.setting_fields += filter(None, [self._roll])
        if "curve" in self.frame_fields:
            self._curve_points = _add_curve_points(buffer, chain.curve)
            self._curve_side = buffer.add_constant(chain.curve_side[:], 3)
            self.setting_fields += self._curve_points, self._curve_side

        weight = ClipWeight(chain, list(bones), lookup.action_users, lookup.get_channels)
        self.is_baked = weight.is_baked
        if weight.constant is None:
            self._clip_weight = buffer.add_source(
                lambda output: output.fill(weight.evaluate(buffer.time)), 1
            )
        else:
            self._clip_weight = buffer.add_constant([weight.constant], 1)

    def get_switches(self, samples: Samples) -> Array:
        """Return the values that must be the same throughout a batch, `(B, ...)`."""
        return samples[self._enums]

    def get_inputs(self, samples: Samples, override_error: str) -> GoalInputs:
        frames = {
            name: _get_frame(samples, fields)._replace(joint=self._anchor_names.get(name))
            for name, fields in self.frame_fields.items()
        }
        curve = None
        if "curve" in frames:
            curve = SceneCurve(
                frames["curve"], samples[self._curve_points], samples[self._curve_side]
            )
        enum_values = zip(EnumSettings._fields, samples[self._enums][0, 0].tolist(), strict=True)
        return GoalInputs(
            settings=samples[self._settings][:, 0],
            enums=EnumSettings._make(_get_identifier(*pair) for pair in enum_values),
            clip_weight=samples[self._clip_weight],
            tip=samples[self._tip],
            side=samples[self._side] if self._side else None,
            target=frames["target"],
            pole=frames.get("pole"),
            floor=frames.get("floor"),
            curve=curve,
            roll=samples[self._roll].swapaxes(1, 2) if self._roll else None,
            override_error=override_error,
        )


def _get_identifier(name: str, value: float) -> str:
    """Return an item of an enum of `Chain`. Their stored integers equal their indices."""
    items: Any = Chain.bl_rna.properties[name].enum_items  # pyright: ignore[reportAttributeAccessIssue]
    return items[int(value)].identifier


def _get_frame(samples: Samples, fields: list[Field]) -> SceneFrame:
    """Return the transform for an object's transposed matrix and, if present, its bone's."""
    matrices: Any = [samples[field].swapaxes(1, 2) for field in fields]
    return SceneFrame(*matrices)


def _add_curve_points(buffer: InputBuffer, curve: Object) -> Field:
    read_points = buffer.lookup.spline_reader.read_points

    def read_curve(output: Floats) -> None:
        points = read_points(curve)
        if points.size != output.size:
            raise StaleReaderError
        output[:] = points.ravel()

    return buffer.add_source(read_curve, *read_points(curve).shape)
