"""What an import reports to its caller."""

from collections import Counter
from dataclasses import dataclass, field

from atlas_core.importers.table_file import TableFile
from atlas_core.store.identity import Change
from atlas_core.store.writer import WriteResult

ONLY_A_PART = "the file is read in parts, and its other parts are stored"


@dataclass
class ImportSummary:
    changes: Counter[Change] = field(default_factory=Counter)
    files: int = 0
    skipped: list[str] = field(default_factory=list)  # unrelated files
    refused: list[tuple[str, str]] = field(default_factory=list)  # each with its cause
    notes: dict[tuple[str, str], None] = field(default_factory=dict)  # (input, assumption), in order
    collections: set[str] = field(default_factory=set)
    tables: list[TableFile] = field(default_factory=list)  # still to be read
    attachments: list[object] = field(default_factory=list)  # still to be joined to their runs
    said: list[str] = field(default_factory=list)  # what came of each table

    @property
    def runs(self) -> int:
        return self.changes.total()

    @property
    def added(self) -> int:
        return self.changes["added"]

    def count(self, name: str, receipt: WriteResult, another_file: bool = True) -> None:
        if receipt.refusal:
            self.refused.append((name, receipt.refusal))
            return
        self.files += another_file
        self.changes += receipt.changes
        self.collections |= receipt.collections
