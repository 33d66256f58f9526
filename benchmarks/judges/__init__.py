"""Measures the judges' prompts on real runs. docs/judges.md has the method and the results."""
