"""Tables of results or labels. They are read after the logs, since their rows may join those logs' runs."""

from dataclasses import dataclass

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xls", ".ods", ".parquet")


@dataclass(frozen=True)
class TableFile:
    name: str
    content: bytes
    named: bool  # by the user, not found in a folder


def is_table(name: str, content: bytes) -> bool:
    return name.lower().removesuffix(".gz").endswith(TABLE_SUFFIXES)
