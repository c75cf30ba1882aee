"""The geometry of the overlay."""

import bpy
import numpy as np
from bl_ext.user_default.dhik.dhik_addon.ui.guides import compute_guides
from scenes import (
    add_chain,
    assert_close,
    create_simple_rig,
    get_chain_points,
    get_evaluated,
    make_curved_points,
    move_target_inward,
)


def get_guides(chain):
    return compute_guides(chain, bpy.context.evaluated_depsgraph_get())


def create_transformed_rig(joints):
    rig = create_simple_rig(joints)
    rig.location, rig.rotation_euler, rig.scale = (1, 2, 3), (0.3, 0.5, 1), (2, 2, 2)
    return rig


def get_location(owner):
    return get_evaluated(owner).matrix_world.translation


def test_guides_match_chain_pole_and_reach():
    chain = add_chain(create_transformed_rig(make_curved_points(12)), solver="HELIX")
    move_target_inward(chain, 0.5)
    assert get_guides(chain).keys() == {"curve"}
    on_curve = get_guides(chain)["curve"].reshape(-1, 1, 3)
    assert np.linalg.norm(on_curve - get_chain_points(chain), axis=-1).min(0).max() < 0.01

    bpy.ops.dhik.add_pole()
    assert_close(
        get_guides(chain)["pole"][[0, -1], [0, 1]],
        [get_chain_points(chain)[6], get_location(chain.pole)],
    )

    move_target_inward(chain, 4)
    root, tip = get_chain_points(chain)[[0, -1]]
    assert_close(get_guides(chain)["gap"], [[tip, get_location(chain.target)]])
    assert np.allclose(np.linalg.norm(get_guides(chain)["reach"] - root, axis=-1), 2)
    assert_close(get_guides(chain)["reach"][0, 0], tip)

    chain = add_chain(create_transformed_rig([(0, 0, 0), (0, 0.8, 0), (0.2, 0.8, 0)]))
    chain.target.location = get_chain_points(chain)[0] + (0.1, 0, 0)
    assert np.allclose(
        np.linalg.norm(get_guides(chain)["reach"] - get_chain_points(chain)[0], axis=-1), 1.2
    )


def test_non_live_chain_shows_gap_to_moved_target():
    chain = add_chain(create_transformed_rig(make_curved_points(5)), solver="ARC", use_live=False)
    move_target_inward(chain)
    assert not get_guides(chain)
    bpy.ops.dhik.solve()
    assert get_guides(chain).keys() == {"curve"}
    chain.target.location.x += 0.2
    assert get_guides(chain).keys() == {"gap"}
    chain.tip_bone = "gone"
    assert not get_guides(chain)
