"""One module for each log format. A new built-in format is a new module and a line in IMPORTERS."""

from atlas_core.importers import agentdojo, arft, atlas_jsonl, coding, general, tau2_bench, tau_bench, terminal_bench
from atlas_core.importers.base import Document, Importer
from atlas_core.importers.research import folder as research_folder

# The first that recognises a file reads it, so the loosest formats come last.
IMPORTERS = (
    *(tau_bench.IMPORTER, tau2_bench.IMPORTER, agentdojo.IMPORTER),
    terminal_bench.IMPORTER,
    *arft.IMPORTERS,
    research_folder.IMPORTER,
    atlas_jsonl.IMPORTER,
    *coding.IMPORTERS,
    *general.IMPORTERS,
)

__all__ = ["IMPORTERS", "Document", "Importer"]
