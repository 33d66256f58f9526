"""Induces a taxonomy from what a blind judge described."""
