"""One file for each log format. A new format is a new file and a line in IMPORTERS."""

from atlas_core.errors import UsageError
from atlas_core.importers import agentdojo, arft, atlas_jsonl, coding, general, tau2_bench, tau_bench
from atlas_core.importers.base import Document, Importer

# The first that recognises a file reads it, so the loosest formats come last.
IMPORTERS = (
    *(tau_bench.IMPORTER, tau2_bench.IMPORTER, agentdojo.IMPORTER),
    *arft.IMPORTERS,
    atlas_jsonl.IMPORTER,
    *coding.IMPORTERS,
    *general.IMPORTERS,
)
FORMATS = tuple(importer.name for importer in IMPORTERS)


def importers_for(format_name: str | None) -> tuple[Importer, ...]:
    if format_name is None:
        return IMPORTERS
    if format_name not in FORMATS:
        raise UsageError(f"There is no format {format_name!r}. Choose from: {', '.join(FORMATS)}.")
    return (IMPORTERS[FORMATS.index(format_name)],)


__all__ = ["FORMATS", "IMPORTERS", "Document", "Importer", "importers_for"]
