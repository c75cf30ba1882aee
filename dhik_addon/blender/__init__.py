"""Wrappers over bpy that read no dhik property."""
