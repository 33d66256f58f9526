"""The Atlas class and its namespaces: what pages, commands and notebooks call."""
