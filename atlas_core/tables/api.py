"""`Atlas.tables`."""

from collections.abc import Mapping
from typing import Any

from atlas_core.pipeline import ImportSummary
from atlas_core.workspace import Workspace


class Tables:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def import_files(
        self, summary: ImportSummary, names: Mapping[str, str], collection: str | None, **options: Any
    ) -> None:
        """Reads `summary.tables`, and adds what came of them to the summary."""
        summary.skipped += [table.name for table in summary.tables]
        summary.tables.clear()
