"""Putting the clips of one armature on another."""
