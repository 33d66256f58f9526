"""Coding agents' own logs."""

from atlas_core.importers.base import Importer

IMPORTERS: tuple[Importer, ...] = ()
