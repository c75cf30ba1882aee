"""Exporting a rig with temporary bakes of its clips, by Export Baked or by Blender's exporters."""
