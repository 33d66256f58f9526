"""Users' own log formats and rules, from a Python file or an installed package. docs/plugins.md describes them."""

import hashlib
import os
import sys
import traceback
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from importlib import import_module
from importlib.util import decode_source
from pathlib import Path
from types import ModuleType

from atlas_core.errors import InputError, UsageError
from atlas_core.importers import IMPORTERS
from atlas_core.importers.base import Document, Importer, Reading
from atlas_core.ingest.source_hash import hash_files
from atlas_core.labellers.engine import Finding, Rule
from atlas_core.labellers.rules import RULES
from atlas_core.labellers.view import RunView
from atlas_core.records import IMPACTS, Labeller, Run
from atlas_core.taxonomy import Taxonomy

ENTRY_POINT_GROUP = "agent_atlas.plugins"


@dataclass(frozen=True)
class Plugin:
    """It holds only text, so it can be sent to a worker, which loads it on first use."""

    name: str
    location: str  # a file's path, or the name of an installed module
    digest: str  # of the file, or of the module's package
    source: bytes | None = field(default=None, repr=False)  # a file's, so that a cluster's workers do not need it

    @property
    def importers(self) -> tuple[Importer, ...]:
        return _load(self)[0]

    @property
    def rules(self) -> tuple[Rule, ...]:
        return _load(self)[1]


def find_plugins(files: Iterable[str | os.PathLike[str]]) -> tuple[Plugin, ...]:
    """Loads these files and every installed plugin. Raises UsageError if any cannot be used."""
    plugins = [_from_file(Path(file).expanduser()) for file in files]
    plugins += [_from_package(name, module) for name, module in _installed(tuple(sys.path))]
    plugins = list(dict.fromkeys(plugins))
    _check_unique("plugin", [plugin.name for plugin in plugins])
    _check_unique("format", [each.name for each in (*IMPORTERS, *(x for plugin in plugins for x in plugin.importers))])
    _check_unique("rule", [each.name for each in (*RULES, *(x for plugin in plugins for x in plugin.rules))])
    return tuple(plugins)


def plugin_rules(plugins: Iterable[Plugin]) -> dict[Labeller, tuple[Rule, ...]]:
    """The plugins' rules, by labeller.

    They never label as `rules` or `hints`. If they did, runs that were imported without the plugin would count as
    checked and clean.
    """
    by_labeller = {}
    for plugin in plugins:
        for suffix, hint, what in (("", False, "Rules"), ("-hints", True, "Hints")):
            about = f"{what} of the plugin {plugin.name}."
            labeller = Labeller(f"plugin:{plugin.name}{suffix}", "rules", version=plugin.digest[:8], description=about)
            by_labeller[labeller] = tuple(rule for rule in plugin.rules if rule.hint == hint)
    return by_labeller


def check_rule_codes(plugins: Iterable[Plugin], taxonomies: Mapping[str, Taxonomy]) -> None:
    for location, rule in [(plugin.location, each) for plugin in plugins for each in plugin.rules]:
        which = f"The rule {rule.name!r} of the plugin {location}"
        if not rule.codes:
            raise UsageError(f"{which} has no category. Give its `codes` a taxonomy and a code.")
        for name, code in rule.codes.items():
            if name not in taxonomies:
                raise UsageError(f"{which} names no known taxonomy: {name!r}. Add it with `atlas taxonomy FILE`.")
            if code not in taxonomies[name].codes:
                known = ", ".join(taxonomies[name].codes)
                raise UsageError(f"{which} has the code {code!r}, which {name} lacks. Choose from: {known}.")


def _from_file(path: Path) -> Plugin:
    try:
        source = path.read_bytes()
    except OSError as error:
        raise UsageError(f"The plugin {path} cannot be read: {error.strerror}. Name a Python file.") from None
    digest = hashlib.sha256(source.replace(b"\r\n", b"\n")).hexdigest()[:16]
    return Plugin(path.stem, str(path.resolve()), digest, source)


@cache  # the search reads every installed package's metadata
def _installed(search_path: tuple[str, ...]) -> list[tuple[str, str]]:
    """The name and module of each entry point. `search_path` is only the cache's key."""
    from importlib.metadata import entry_points

    return sorted((each.name, each.module) for each in entry_points(group=ENTRY_POINT_GROUP))


def _from_package(name: str, module: str) -> Plugin:
    with _loading(module):
        return Plugin(name, module, _package_digest(module))


@cache  # a process keeps running the code that it imported first, even if the files change
def _package_digest(module: str) -> str:
    import_module(module)
    package = sys.modules[module.partition(".")[0]]
    folders = [Path(folder) for folder in getattr(package, "__path__", ())]
    if not folders:
        file = Path(package.__file__ or "")
        return hash_files(file.parent, [file])
    return "".join(hash_files(folder, folder.rglob("*.py")) for folder in folders)


def _check_unique(what: str, names: Sequence[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise UsageError(f"More than one {what} is named {name!r}. Rename yours.")


@cache
def _load(plugin: Plugin) -> tuple[tuple[Importer, ...], tuple[Rule, ...]]:
    with _loading(plugin.location):
        if plugin.source is None:
            module = import_module(plugin.location)
        else:
            module = sys.modules[f"atlas_plugin_{plugin.digest}"] = ModuleType(f"atlas_plugin_{plugin.digest}")
            module.__file__ = plugin.location
            exec(compile(decode_source(plugin.source), plugin.location, "exec"), vars(module))
    if plugin.source is None and _package_digest(plugin.location) != plugin.digest:
        raise UsageError(f"A worker has another version of the plugin {plugin.location}. Install the same everywhere.")
    defined = dict.fromkeys(value for value in vars(module).values() if isinstance(value, Importer | Rule))
    importers = [each for each in defined if isinstance(each, Importer) and each not in IMPORTERS]
    rules = [each for each in defined if isinstance(each, Rule) and each not in RULES]
    if not (importers or rules):
        raise UsageError(f"The plugin {plugin.location} defines no Importer or Rule. docs/plugins.md has examples.")
    file = module.__file__ or plugin.location
    return tuple(_guard_importer(each, file) for each in importers), tuple(_guard_rule(each, file) for each in rules)


def _cause(error: Exception, file: str | None) -> str:
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
    place = f"line {lines[-1]}: " if lines else ""
    return f"{place}{type(error).__name__}: {str(error)[:200]}"


@contextmanager
def _loading(location: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise UsageError(
            f"The plugin {location} cannot be loaded ({_cause(error, location)}). Correct or remove it."
        ) from error


@contextmanager
def _running(file: str) -> Iterator[None]:
    """Makes an error in a plugin's code name the plugin, instead of asking for a bug report to us."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"the plugin {file} failed ({_cause(error, file)}). Correct the plugin") from error


def _guard_importer(importer: Importer, file: str) -> Importer:
    def read(document: Document) -> Reading:
        reading = importer.read(document)
        if not (isinstance(reading, Reading) and all(isinstance(run, Run) and run.provenance for run in reading.runs)):
            raise TypeError(f"the format {importer.name!r} must return Reading(identified(...))")
        return reading

    guard = _running(file)
    return replace(
        importer, recognises=guard(importer.recognises), read=guard(read), separable=guard(importer.separable)
    )


def _guard_rule(rule: Rule, file: str) -> Rule:
    def find(view: RunView) -> list[Finding]:
        findings = list(rule.find(view))
        if not all(isinstance(each, Finding) and each.impact in IMPACTS for each in findings):
            raise TypeError(f"the rule {rule.name!r} must yield Findings whose impact is one of {', '.join(IMPACTS)}")
        return findings

    guard = _running(file)
    return replace(rule, applies=guard(rule.applies), find=guard(find))
