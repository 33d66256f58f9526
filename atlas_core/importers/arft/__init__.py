"""ARFT's research runs and their classifications."""

from atlas_core.importers.base import Importer

IMPORTERS: tuple[Importer, ...] = ()
