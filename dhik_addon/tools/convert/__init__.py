"""Turning Blender's IK constraints into chains. docs/converting.md says what carries over."""
