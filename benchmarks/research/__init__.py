"""Measures the research judges on 32 public runs."""
