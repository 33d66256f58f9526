"""Which column holds which field: guessed from the header, and corrected by the user."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import pandas as pd

from atlas_core.errors import InputError
from atlas_core.files.encoding import encoding_note
from atlas_core.files.numbers import DECIMAL_MARKS, DecimalMark
from atlas_core.files.tables import Grid, read_grids
from atlas_core.importers.table_file import (
    COLUMN_NAMES,
    LABEL_FIELDS,
    RESULT_FIELDS,
    RUN_FIELDS,
    TableFile,
    is_table_header,
    verdict_columns,
)
from atlas_core.ingest.tables.options import Options
from atlas_core.ingest.tables.totals import total_rows
from atlas_core.store.spellings import respelling_note, spelling_key
from atlas_core.text import normalize_name

_PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
_KNOWN = {name for names in COLUMN_NAMES.values() for name in names}
_ESSENTIAL = ("task_id", "success", "score", "code")
_NAME_FIELDS = ("benchmark", "suite", "condition", "model", "agent", "task_id", "variant", "labeller")
_ALLOWED_VALUES = {"origin": {"measured", "synthetic"}}


@dataclass
class Table:
    file: str
    kind: str  # "results" or "labels"
    header: list[str]  # the columns to choose from
    sources: dict[str, str]  # field -> the column or template that it was read from
    rows: pd.DataFrame  # text, with a column for each field that is known, indexed by line
    notes: list[str] = field(default_factory=list)
    benchmark: str | None = None  # for new runs, where the rows name none
    labellers: list[str] = field(default_factory=list)  # kept where the rows are cut short for a preview
    delimiter: str = ""
    decimal_mark: DecimalMark | None = None  # if the user named it

    @property
    def fields(self) -> list[str]:
        return fields_of(self.kind)

    @property
    def sets_only_tasks(self) -> bool:
        given = set(self.rows.columns) & {"run_id", "task_id", "success", "score"}
        return self.kind == "results" and given == {"run_id", "task_id"}

    def why_not_importable(self) -> str | None:
        """The missing column or rows, with the fix. None if nothing is missing."""
        has = set(self.rows.columns)
        needs = [
            ("task_id", "run_id"),
            *([("code",), ("labeller",)] if self.kind == "labels" else [("success", "score")]),
        ]
        for options in needs[: 1 if self.sets_only_tasks else None]:
            if has.isdisjoint(options):
                constant = " or --constant labeller=NAME" if options[0] == "labeller" else ""
                return (
                    f"no column was recognised as `{options[0]}`. Its columns are: {', '.join(self.header[:30])}. "
                    f"Name one with --column {options[0]}=COLUMN{constant}"
                )
        return "it has a header but no rows. Add some under it" if self.rows.empty else None

    def describe_columns(self) -> str:
        read = [name if name == source else f"{name} = {source}" for name, source in self.sources.items()]
        used = {normalize_name(part) for source in self.sources.values() for part in _template_columns(source)}
        unused = [name for name in self.header if normalize_name(name) not in used]
        text = f"read as {self.kind}, with {', '.join(read)}"
        return f"{text}; not used: {', '.join(unused[:12])}" if unused else text


def fields_of(kind: str) -> list[str]:
    return [*RUN_FIELDS, *(LABEL_FIELDS if kind == "labels" else RESULT_FIELDS)]


def _template_columns(source: str) -> list[str]:
    return _PLACEHOLDER.findall(source) or [source]


def _find_column(name: str, header: Iterable[str]) -> str:
    header = list(header)
    if name in header:
        return name
    if found := [column for column in header if normalize_name(column) == normalize_name(name)]:
        return found[0]
    raise InputError(f"it has no column {name!r}. Its columns are: {', '.join(header[:30])}. Correct the flag")


def _split(rows: pd.DataFrame, name: str, template: str) -> pd.DataFrame:
    cells, pieces = rows[_find_column(name, rows)], _PLACEHOLDER.split(template)
    pattern = re.compile("(.*?)".join(map(re.escape, pieces[::2])), re.DOTALL)
    found = {cell: pattern.fullmatch(cell) for cell in cells.unique()}
    if wrong := [cell for cell, match in found.items() if not match]:
        line = (cells == wrong[0]).idxmax()
        raise InputError(f"line {line}: {name} {wrong[0]!r} is not of the form {template}. Correct it, or --split")
    parts = enumerate(pieces[1::2], start=1)
    return rows.assign(**{part: cells.map({c: m[n] for c, m in found.items() if m}).astype(str) for n, part in parts})


def _source_column(rows: pd.DataFrame, source: str) -> pd.Series:
    if source in rows or not _PLACEHOLDER.search(source):
        return rows[_find_column(source, rows)]
    built = pd.Series("", index=rows.index, dtype=str)
    for n, piece in enumerate(_PLACEHOLDER.split(source)):
        built = built + (rows[_find_column(piece, rows)] if n % 2 else piece)
    return built


def _guess_kind(header: Sequence[str], options: Options) -> str:
    given = {name for name, source in {**options.column, **options.constant, **options.wide}.items() if source}
    if given & {"code", "labeller"}:
        return "labels"
    names = set(map(normalize_name, header))
    has = {
        name for name, known in COLUMN_NAMES.items() if not names.isdisjoint(known) and options.column.get(name) != ""
    }
    if given & {"success", "score"} or "code" not in has:
        return "results"
    return "labels" if has & {"labeller", "taxonomy"} or not has & {"success", "score"} else "results"


def _guess_sources(rows: pd.DataFrame, kind: str, options: Options) -> dict[str, str]:
    taken = {normalize_name(part) for source in options.column.values() for part in _template_columns(source)}
    taken |= {normalize_name(name) for names in options.wide.values() for name in names.split(",")}
    free = {normalize_name(name): name for name in rows if normalize_name(name) not in taken}
    sources = {}
    for name in fields_of(kind):
        if name in options.constant or name in options.wide:
            continue
        guesses = [free[known] for known in COLUMN_NAMES[name] if known in free]
        if name == "success" and not guesses and free.keys().isdisjoint(COLUMN_NAMES["score"]):
            guesses = verdict_columns(free.values())
        if name in _ALLOWED_VALUES:
            guesses = [g for g in guesses if set(rows[g].str.casefold()) <= _ALLOWED_VALUES[name]]
        if name == "success" and (options.column.get("score") or (guesses and _is_only_a_status(guesses[0], free))):
            guesses = []
        sources[name] = options.column.get(name, guesses[0] if guesses else "")
    return {name: source for name, source in sources.items() if source}


def _is_only_a_status(column: str, free: Iterable[str]) -> bool:
    """Beside a score, `status` says whether the harness finished, not whether the task was solved."""
    return normalize_name(column) == "status" and not set(free).isdisjoint(COLUMN_NAMES["score"])


def _value_key(cell: str) -> str:
    return re.sub(r"^\+(?=\d)|(?<=\d)[.,]0+$", "", cell.casefold().replace("\u2212", "-"))


def _replace_values(rows: pd.DataFrame, options: Options) -> pd.DataFrame:
    for name in rows:
        new = {_value_key(k.partition(":")[2]): v for k, v in options.value.items() if k.startswith(f"{name}:")}
        if new:
            rows[name] = rows[name].map(
                {c: new.get(_value_key(c), new.get("*", c) if c else c) for c in rows[name].unique()}
            )
    return rows


def _unified(names: pd.Series, field: str, notes: list[str]) -> pd.Series:
    """Each name takes its first spelling in the column."""
    first: dict[str, str] = {}
    spellings = {name: first.setdefault(spelling_key(field, name), name) for name in dict.fromkeys(names.tolist())}
    notes += dict.fromkeys(respelling_note(field, name, kept) for name, kept in spellings.items() if name != kept)
    return names if len(first) == len(spellings) else names.map(spellings).astype(str)


def _without_totals(rows: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    if not any(totals := total_rows(rows)):
        return rows
    names = rows[totals].filter(["task_id", "model"]).agg(" ".join, axis=1).groupby(level=0).first()
    named = [f"line {line} ({name.strip()})" for line, name in names.items()]
    notes.append(f"left out as summing up other rows: {', '.join(named[:3])}{', ...' * (len(named) > 3)}")
    return rows[[not total for total in totals]]


def map_columns(file: str, cells: pd.DataFrame, options: Options) -> Table:
    for name, template in options.split.items():
        cells = _split(cells, name, template)
    kind = options.holds or _guess_kind(list(cells), options)
    sources = _guess_sources(cells, kind, options)
    constants = {name: value for name, value in options.constant.items() if name in fields_of(kind)}
    read = {name: _source_column(cells, source) for name, source in sources.items()}
    notes: list[str] = []
    read |= {name: _unified(read[name], name, notes) for name in _NAME_FIELDS if name in read}
    rows = pd.DataFrame(read, index=cells.index).assign(**constants)
    header = [name for name in cells if normalize_name(name) not in map(normalize_name, options.split)]
    for name, listed in options.wide.items():
        used = {normalize_name(part) for source in sources.values() for part in _template_columns(source)}
        rest = [column for column in header if normalize_name(column) not in used]
        columns = rest if listed == "*" else [_find_column(column.strip(), cells) for column in listed.split(",")]
        if not columns:
            raise InputError("no column is left for --wide. Name the columns")
        answer = "code" if kind == "labels" else "success"
        rows = pd.concat([rows.assign(**{name: c, answer: cells[c]}) for c in columns]).sort_index(kind="stable")
        sources[answer] = ", ".join(f"{{{column}}}" for column in columns)
    rows = _replace_values(_without_totals(rows, notes) if kind == "results" else rows, options)
    return Table(file, kind, header, sources | {n: repr(v) for n, v in constants.items()}, rows, notes)


def _choose_sheet(grids: Sequence[Grid], sheet: str | None) -> Grid:
    if not grids:
        raise InputError("the file is empty. Check that it was saved")
    named = [
        grid for grid in grids if not (sheet and grid.sheet) or normalize_name(grid.sheet) == normalize_name(sheet)
    ]
    if not named:
        raise InputError(f"it has no sheet {sheet!r}. Choose from: {', '.join(grid.sheet for grid in grids)}")
    return named[0]


def read_table(file: TableFile, options: Options) -> Table | None:
    """None for an unrelated table that was found in a folder."""
    asked = [part for source in options.column.values() for part in _template_columns(source) if part] + list(
        options.split
    )
    known = _KNOWN | set(map(normalize_name, asked))

    def score(cells: Sequence[str]) -> int:
        names = [normalize_name(cell) for cell in cells if cell.strip()]
        return len(known.intersection(names)) if len(names) > 1 else 0  # one cell alone is a title

    grids = read_grids(file.name, file.content, score, options.encoding)
    if not (grids or file.named):
        return None
    grid = _choose_sheet(grids, options.sheet)
    names = set(map(normalize_name, grid.header))
    described = options.describes_columns and not names.isdisjoint(map(normalize_name, asked or ["task_id", "task"]))
    if not (file.named or described or is_table_header(grid.header)):
        return None
    essential = {name for each in _ESSENTIAL for name in COLUMN_NAMES[each]}
    table = map_columns(file.name, grid.rows(c.strip() for c in grid.header if normalize_name(c) in essential), options)
    table.delimiter, table.decimal_mark = grid.delimiter, DECIMAL_MARKS.get(options.decimal or "")
    if note := encoding_note(grid.encoding):
        table.notes.append(note)
    if not options.sheet and (more := [g.sheet for g in grids if g is not grid and is_table_header(g.header)]):
        table.notes.append(f"only the sheet {grid.sheet!r} was read; import {', '.join(map(repr, more))} with --sheet")
    return table
