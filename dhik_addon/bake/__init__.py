"""Baking: sample every frame, solve the frames as one batch, and write keys in bulk.

`create_pending_bake` keys a copy of the action and leaves the file as it was. `commit_bake` then
makes the result play, and `revert_bake` undoes that. An export uses the copy and discards it.
"""
