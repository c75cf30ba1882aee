"""What a .blend stores. docs/architecture.md describes the format."""
