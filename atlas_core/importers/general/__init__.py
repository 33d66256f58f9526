"""Evaluation harnesses, model APIs and traces."""

from atlas_core.importers.base import Importer

IMPORTERS: tuple[Importer, ...] = ()
