"""The options of an import. They are all checked before anything is read or stored."""

import difflib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from numbers import Real
from typing import Any

from atlas_core.errors import UsageError
from atlas_core.files.encoding import check_encoding
from atlas_core.importers import IMPORTERS
from atlas_core.importers.base import Importer
from atlas_core.ingest.layout import Layout
from atlas_core.ingest.plugins import Plugin, check_rule_codes, find_plugins, plugin_rules
from atlas_core.ingest.source_hash import source_hash
from atlas_core.ingest.tables.options import Options as TableOptions
from atlas_core.ingest.workspace import Workspace
from atlas_core.labellers import LABELLERS, labelled
from atlas_core.procedure import Procedure
from atlas_core.records import Labeller, Run, digest
from atlas_core.store import catalogue
from atlas_core.store.library_names import Aliases, stored_aliases
from atlas_core.taxonomy import built_in_taxonomies

TABLE_FORMAT = "table"  # as --format: read every file as a table of results or labels
_NAMES = ("model", "agent", "benchmark", "suite")
_TEXTS = (*_NAMES, "format", "collection", "encoding", "score", "layout")
LOG_KEYWORDS = (*_TEXTS, "threshold", "keep_secrets")
KEYWORDS = tuple(dict.fromkeys([*LOG_KEYWORDS, *(option.name for option in fields(TableOptions))]))


@dataclass(frozen=True)
class ImportOptions:
    """All that decides what a file becomes, apart from the code. It is pickled and sent to the workers."""

    format: str | None = None
    encoding: str | None = None
    names: Mapping[str, str] = field(default_factory=dict)  # from --model, --agent, --benchmark and --suite
    collection: str | None = None
    score: str | None = None
    layout: Layout = field(default_factory=Layout)
    threshold: float | None = None
    keep_secrets: bool = False
    tables: TableOptions = field(default_factory=TableOptions)
    plugins: Sequence[Plugin] = ()
    procedures: Sequence[Procedure] = ()  # the user's own
    aliases: Aliases = field(default_factory=lambda: Aliases({}))
    bundled: bool = False  # the files are the originals of the bundled runs

    @classmethod
    def of(cls, workspace: Workspace, given: Mapping[str, Any], known: Sequence[str] = KEYWORDS) -> "ImportOptions":
        """From the keywords of `Atlas.import_runs`, with the workspace's plugins, procedures and aliases."""
        _check_keywords(given, known)
        names = {name: given[name] for name in _NAMES if given.get(name)}
        encoding = check_encoding(given["encoding"]) if given.get("encoding") else None
        threshold = None if given.get("threshold") is None else float(given["threshold"])
        for_tables = {name: value for name, value in given.items() if name not in LOG_KEYWORDS}
        plugins = find_plugins(workspace.plugin_files)
        options = cls(
            format=given.get("format") or None,
            encoding=encoding,
            names=names,
            collection=given.get("collection") or None,
            score=given.get("score") or None,
            layout=Layout(given.get("layout") or ""),
            threshold=threshold,
            keep_secrets=bool(given.get("keep_secrets")),
            tables=TableOptions.of(names, encoding=encoding, threshold=threshold, **for_tables),
            plugins=plugins,
        )
        if not options.importers and options.format != TABLE_FORMAT:
            formats = ", ".join(importer.name for importer in replace(options, format=None).importers)
            raise UsageError(f"There is no format {options.format!r}. Choose from: {formats}, {TABLE_FORMAT}.")
        taxonomies = {}
        if workspace.database.exists():
            with workspace.ready().read() as connection:
                procedures, aliases = catalogue.stored_procedures(connection), stored_aliases(connection)
                taxonomies = catalogue.stored_taxonomies(connection) if plugins else {}
            options = replace(options, procedures=procedures, aliases=aliases)
        if plugins:
            check_rule_codes(plugins, taxonomies or built_in_taxonomies())
        return options

    @property
    def importers(self) -> list[Importer]:
        """In the order in which they are tried. Plugins come first, or a loose format could take their files."""
        added = [] if self.bundled else [importer for plugin in self.plugins for importer in plugin.importers]
        return [importer for importer in (*added, *IMPORTERS) if self.format in (None, importer.name)]

    @property
    def labellers(self) -> list[Labeller]:
        """Those whose labels `label` makes."""
        return [*LABELLERS, *(labeller for labeller, rules in plugin_rules(self.plugins).items() if rules)]

    def label(self, run: Run) -> Run:
        return labelled(run, self.procedures, plugin_rules(self.plugins))

    def digest(self) -> str:
        """Changes whenever the same log could give other runs or labels."""
        code = [source_hash(), *(plugin.digest for plugin in self.plugins)]
        flags = [self.format, self.encoding, self.names, self.collection, self.threshold, self.keep_secrets]
        return digest([code, flags, self.score, self.layout.pattern, self.procedures])


def _check_keywords(given: Mapping[str, Any], known: Sequence[str]) -> None:
    for name, value in given.items():
        if name not in known:
            raise _unknown_keyword(name, known)
        if name in _TEXTS and value and not (isinstance(value, str) and value.strip()):
            raise UsageError(f"--{name} cannot be {value!r}. Give a name.")
    threshold = given.get("threshold")
    if threshold is not None and not (isinstance(threshold, Real) and math.isfinite(threshold)):
        raise UsageError(f"--threshold cannot be {threshold!r}. Give the lowest score that is a success.")


def _unknown_keyword(name: str, known: Sequence[str]) -> UsageError:
    close = difflib.get_close_matches(name, known, n=1)
    fix = f"Did you mean {close[0]!r}?" if close else f"Choose from: {', '.join(known)}."
    return UsageError(f"There is no option {name!r}. {fix}")
