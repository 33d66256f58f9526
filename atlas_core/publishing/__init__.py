"""Saved figures, excerpts and the bundle for a paper."""
