"""Reading rigs into typed inputs, solving them with the core, and doing so during evaluation.

Live solving, the Solve button and baking share one path: a `JobReader` fills an `InputBuffer` from
the evaluated rig, and a `JobSolver` turns the resulting `JobInputs` into rotation channels.
"""
