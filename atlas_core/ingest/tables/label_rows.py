"""A label table's rows, checked and gathered by run, labeller and taxonomy."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, get_args, get_type_hints

from msgspec.structs import replace

from atlas_core.errors import InputError
from atlas_core.files.limits import MAX_STEPS
from atlas_core.ingest.tables import cells
from atlas_core.ingest.tables.mapping import Table
from atlas_core.ingest.tables.matching import RowKey, row_keys
from atlas_core.ingest.tables.options import Options
from atlas_core.records import BUILT_IN_LABELLERS, IMPACTS, Impact, Labeller
from atlas_core.taxonomy import DEFAULT_TAXONOMY, NO_LABEL, UNEXPLAINED, Category, Taxonomy
from atlas_core.text import normalize_name

KINDS = get_args(get_type_hints(Labeller)["kind"])


class LabelRow(NamedTuple):
    line: int
    labeller: str
    taxonomy: str
    code: str  # "": none was given
    step: int | None
    message: int | None
    call: int | None
    steps: int | None
    impact: Impact | None
    note: str
    evidence: str
    rule: str | None
    finding_id: str
    failed: bool | None
    random_sample: bool | None
    chance: float | None
    version: str
    looked_for: tuple[str, ...]
    not_applicable: tuple[str, ...]
    failed_codes: tuple[str, ...]
    stale: bool | None
    frame_runs: int | None  # of its run's system, that the sample was drawn from


def _position(cell: str) -> int | None:
    if ((position := cells.whole(cell)) or 0) > MAX_STEPS:
        raise ValueError(f"is over {MAX_STEPS:,}")
    return position


def _step(cell: str) -> int | None:
    if (step := _position(cell)) == 0:
        raise ValueError("is no step, since steps count from 1 (positions among the messages go in `message`)")
    return step


def _chance(cell: str) -> float | None:
    if (chance := cells.number(cell)) is not None and not 0 < chance <= 1:
        raise ValueError("is not above 0 and at most 1")
    return chance


def _code(cell: str) -> str:
    return NO_LABEL if cell.casefold() == NO_LABEL else "" if cells.absent(cell) else cell


def _codes(cell: str) -> tuple[str, ...]:
    return tuple(code.strip() for code in cell.split(";") if code.strip())


_READERS: dict[str, Callable[[str], Any]] = {
    "code": _code,
    "step": _step,
    "impact": cells.one_of(IMPACTS),
    "rule": cells.name,
    "chance": _chance,
    "frame_runs": cells.whole,
    **dict.fromkeys(("labeller", "taxonomy"), cells.clean_name),
    **dict.fromkeys(("message", "call", "steps"), _position),
    **dict.fromkeys(("failed", "random_sample", "stale"), cells.boolean),
    **dict.fromkeys(("looked_for", "not_applicable", "failed_codes"), _codes),
}


def _known_spelling(name: str, known: Sequence[str]) -> str:
    """The known name that equals this one in any letter case, else the name itself."""
    return name if name in known else next((each for each in known if each.casefold() == name.casefold()), name)


def _code_in(taxonomy: Taxonomy, code: str) -> str | None:
    if code in taxonomy.codes:
        return code
    alike = [
        c.code for c in taxonomy.categories if normalize_name(code) in (normalize_name(c.code), normalize_name(c.name))
    ]
    # Without its sign, -1 would be 1.
    return alike[0] if len(alike) == 1 and any(map(str.isalpha, code)) else None


def _with_taxonomies(
    table: Table, columns: dict[str, list[Any]], options: Options, stored: Mapping[str, Taxonomy]
) -> list[Taxonomy]:
    """Rewrites each row's taxonomy and code in their stored spelling. Returns the taxonomy to create, if any."""
    pairs = dict.fromkeys(zip(columns["taxonomy"], columns["code"], strict=True))
    unassigned = {code for name, code in pairs if not name and code not in ("", NO_LABEL)}
    candidates = [name for name, taxonomy in stored.items() if all(_code_in(taxonomy, code) for code in unassigned)]
    stated_names = {_known_spelling(name, list(stored)) for name, _ in pairs if name}
    likely = stated_names if len(stated_names) == 1 else candidates if len(candidates) == 1 else [DEFAULT_TAXONOMY]
    default = options.new_taxonomy or next(iter(likely))
    if not stated_names and not options.new_taxonomy:
        table.notes.append(f"it names no taxonomy, so {default} was taken; name another with --constant taxonomy=NAME")
    names = {name: _known_spelling(name or default, list(stored)) for name, _ in pairs}
    created = []
    if options.new_taxonomy and _known_spelling(default, list(stored)) not in stored:
        codes = {code for name, code in pairs if names[name] == default} - {"", NO_LABEL, *UNEXPLAINED}
        if not codes:
            raise InputError(f"no row has a code for the new taxonomy {default!r}. Add it with `atlas taxonomy FILE`")
        categories = tuple(Category(code, code, "Named by a table, with no definition.") for code in sorted(codes))
        created.append(Taxonomy(default, "the categories of a label table", categories))
    known, spellings = {**stored, **{taxonomy.name: taxonomy for taxonomy in created}}, {}
    rows = list(zip(columns["taxonomy"], columns["code"], strict=True))
    for name, code in pairs:
        if (taxonomy := known.get(names[name])) is None:
            raise InputError(
                f"line {table.rows.index[rows.index((name, code))]}: there is no taxonomy {name!r}. Add it with "
                f"`atlas taxonomy FILE`, or make it from this table's codes with --new-taxonomy {name}"
            )
        spellings[name, code] = code if code in ("", NO_LABEL) else _code_in(taxonomy, code)
        if spellings[name, code] is None:
            raise InputError(
                f"line {table.rows.index[rows.index((name, code))]}: the taxonomy {taxonomy.name!r} has no code "
                f"{code[:60]!r}. Its codes are: {', '.join(taxonomy.codes)}, and `none` for checked and clean. "
                "Map it with --value code:OLD=NEW, or make a taxonomy with --new-taxonomy NAME"
            )
    columns["taxonomy"], columns["code"] = [names[name] for name, _ in rows], [spellings[row] for row in rows]
    for field in ("looked_for", "not_applicable", "failed_codes"):
        for name, listed in set(zip(columns["taxonomy"], columns[field], strict=True)):
            if unknown := [code for code in listed if code not in known[name].codes]:
                raise InputError(f"{field} has the code {unknown[0]!r}, which the taxonomy {name!r} lacks. Correct it")
    return created


def _labellers(
    table: Table, columns: dict[str, list[Any]], options: Options, stored: Mapping[str, Labeller]
) -> dict[str, Labeller]:
    known = list(stored)
    spellings = {}
    for name in dict.fromkeys(columns["labeller"]):
        spellings[name] = _known_spelling(name, known)
        known.append(spellings[name])
    columns["labeller"] = [spellings[name] for name in columns["labeller"]]
    people = {_known_spelling(name, known) for name in options.person}
    if absent := people - set(spellings.values()):
        raise InputError(f"no row is by {min(absent)!r}, whom --person names. Check the spelling")
    kinds: list[Any] = cells.values(table, "kind", cells.one_of(KINDS))
    aware = cells.values(table, "aware", cells.boolean)
    found: dict[str, Labeller] = {}
    for name, stated, is_aware, version in dict.fromkeys(
        zip(columns["labeller"], kinds, aware, columns["version"], strict=True)
    ):
        if name.casefold() in BUILT_IN_LABELLERS:
            raise InputError(f"{name!r} is a built-in labeller. Rename yours with --value labeller:{name}=NAME")
        kind: Any = "person" if name in people else stated or ("person" if name.casefold() == "human" else "other")
        old = found.get(name) or stored.get(name) or Labeller(name, kind, is_aware is not False, version or "1")
        if "other" not in (old.kind, kind) and old.kind != kind:
            raise InputError(
                f"{name!r} is of the kind {old.kind}, not {kind}. Rename yours with --value 'labeller:{name}=NAME'"
            )
        found[name] = replace(old, kind=kind) if old.kind == "other" else old
    found.pop("", None)
    return found


def read_label_rows(
    table: Table, options: Options, taxonomies: Mapping[str, Taxonomy], labellers: Mapping[str, Labeller]
) -> tuple[dict[RowKey, list[LabelRow]], list[Taxonomy], dict[str, Labeller]]:
    """Each run's rows, the taxonomy to create, and the table's labellers."""
    columns = {name: cells.values(table, name, _READERS.get(name, str)) for name in LabelRow._fields[1:]}
    created = _with_taxonomies(table, columns, options, taxonomies)
    named = _labellers(table, columns, options, labellers)
    by_run = defaultdict(list)
    rows = map(LabelRow._make, zip(table.rows.index.tolist(), *columns.values(), strict=True))
    for key, row in zip(row_keys(table), rows, strict=True):
        if not row.labeller and (row.code or row.failed):
            raise InputError(f"line {row.line} names no labeller. Fill it in, or give --constant labeller=NAME")
        by_run[key].append(row)
    return by_run, created, named
