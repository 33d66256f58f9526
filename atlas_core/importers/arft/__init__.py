"""ARFT's research runs and their classifications."""

from atlas_core.importers.arft import classification, trajectory
from atlas_core.importers.base import Importer

IMPORTERS: tuple[Importer, ...] = (trajectory.IMPORTER, classification.IMPORTER)
