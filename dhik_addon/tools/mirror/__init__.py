"""Copying a chain to the other side of the body."""
