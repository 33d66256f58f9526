"""The options for tables: the flags of `atlas import`, and the keywords of `Atlas.import_runs`."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from atlas_core.errors import UsageError
from atlas_core.files.encoding import check_encoding
from atlas_core.files.numbers import DECIMAL_MARKS
from atlas_core.importers.table_file import COLUMN_NAMES
from atlas_core.text import normalize_name

_PAIRS = {
    "column": "FIELD=COLUMN",
    "constant": "FIELD=VALUE",
    "split": "COLUMN={A}:{B}",
    "value": "FIELD:OLD=NEW",
    "wide": "FIELD=COLUMN,COLUMN",
}


def _field_named(name: str, flag: str) -> str:
    for known in (lambda f: COLUMN_NAMES[f][:1], COLUMN_NAMES.__getitem__):
        if found := [f for f in COLUMN_NAMES if normalize_name(name) in known(f)]:
            return found[0]
    raise UsageError(f"--{flag} names no field {name!r}. Choose from: {', '.join(COLUMN_NAMES)}.")


def _pairs(flag: str, given: str | Iterable[str] | Mapping[str, Any]) -> dict[str, str]:
    if isinstance(given, Mapping):
        given = [f"{key}={value}" for key, value in given.items()]
    pairs = {}
    for text in [given] if isinstance(given, str) else given:
        key, sign, value = text.rpartition("=") if flag == "value" else text.partition("=")
        if not sign or (flag == "value" and ":" not in key):
            raise UsageError(f"--{flag} {text!r} is not of the form {_PAIRS[flag]}.")
        if flag == "value":
            name, _, old = key.partition(":")
            key = f"{_field_named(name, flag)}:{old.strip()}"
        elif flag != "split":
            key = _field_named(key, flag)
        pairs[key.strip()] = value.strip()
    return pairs


@dataclass(frozen=True)
class Options:
    column: Mapping[str, str] = field(default_factory=dict)  # field -> a column, a template, or "" for none
    constant: Mapping[str, str] = field(default_factory=dict)
    split: Mapping[str, str] = field(default_factory=dict)  # column -> a template that names its parts
    value: Mapping[str, str] = field(default_factory=dict)  # "field:old" -> new
    wide: Mapping[str, str] = field(default_factory=dict)  # field -> the columns that are its values
    holds: str | None = None  # "results" or "labels"
    sheet: str | None = None
    encoding: str | None = None
    decimal: str | None = None  # "point" or "comma"
    person: tuple[str, ...] = ()
    new_taxonomy: str | None = None
    create_runs: bool = False
    random_sample: bool = False
    overwrite_outcomes: bool = False
    threshold: float | None = None

    @classmethod
    def of(cls, names: Mapping[str, str], **given: Any) -> "Options":
        """`names` holds the values of --model, --agent and so on.

        A pair may be `"a=b"`, a list of such, or a dict.
        """
        known = [option.name for option in fields(cls)]
        if unknown := [name for name in given if name not in known]:
            raise UsageError(f"There is no option {unknown[0]!r}. Those for tables are: {', '.join(known)}.")
        given = {name: value for name, value in given.items() if value is not None}
        given |= {flag: _pairs(flag, given.get(flag, ())) for flag in _PAIRS}
        given["constant"] |= names
        person = given.get("person", ())
        given["person"] = (person,) if isinstance(person, str) else tuple(person)
        if len(given["wide"]) > 1:
            raise UsageError("--wide was given for two fields. Give it for one.")
        if given.get("holds") not in (None, "results", "labels"):
            raise UsageError(f"A table holds results or labels, not {given['holds']!r}.")
        if given.get("decimal") not in (None, *DECIMAL_MARKS):
            raise UsageError(f"--decimal is point or comma, not {given['decimal']!r}.")
        if not math.isfinite(given.get("threshold", 0)):
            raise UsageError("--threshold is not a finite number. Give one such as 0.5.")
        if "encoding" in given:
            given["encoding"] = check_encoding(given["encoding"])
        return cls(**given)

    @property
    def describes_columns(self) -> bool:
        return bool(self.column or self.split or self.wide)
