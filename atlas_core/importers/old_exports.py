"""Reads runs that were exported or stored before database format 3.

Those releases kept in `details`, and in the spelling of ids, what are now fields of `Run`.
"""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import msgspec
from msgspec.structs import fields, replace

from atlas_core.importers.tau_grading import grading_of
from atlas_core.records import ResearchFacts, Run, TableRow

VERSION_KEY = "run_format"
_FIRST_LATER_FIELD = Run.__struct_fields__.index("provenance") + 1
LATER_FIELDS = {field.name: field.default for field in fields(Run)[_FIRST_LATER_FIELD:]}  # with their defaults
_UNIQUE_ID = re.compile(r"(?:inspect|harbor|trace|session)-[0-9a-f]{16}")


def fields_from_details(old_details: Mapping[str, Any], base_id: str) -> dict[str, Any]:
    """All of `LATER_FIELDS`, and the `details` that remain. What the benchmark itself wrote stays in `details` too."""
    details, found = dict(old_details), dict(LATER_FIELDS)
    found["unique_id"] = bool(_UNIQUE_ID.fullmatch(base_id))
    found["grading"] = grading_of(details.get("verdicts"))
    if details.get("attack_succeeded") in (True, False):
        found["attack_succeeded"] = bool(details["attack_succeeded"])
    if type(details.get("threshold")) in (int, float):
        found["threshold"] = float(details.pop("threshold"))
    if isinstance(details.get("outcome_from"), str):
        found["outcome_from"] = details.pop("outcome_from")
    if details.get("coding") is True:
        found["coding"] = details.pop("coding")
    if details.get("calls") == "not recorded":
        found["calls_recorded"] = False
        del details["calls"]
    # A value of another shape is the user's own, and stays where it is.
    if "research" in details:
        with suppress(msgspec.ValidationError):
            found["research"] = msgspec.convert(details["research"], ResearchFacts)
            del details["research"]
    if base_id.startswith("table-") and isinstance(details.get("table_names"), str):
        with suppress(msgspec.ValidationError):
            row = {"fields": details["table_names"].split(), "run_id": details.get("table_run")}
            found["table_row"] = msgspec.convert(row, TableRow)
            details = {name: value for name, value in details.items() if name not in ("table_names", "table_run")}
    return found | {"details": details}


def upgraded(run: Run, record: Mapping[str, Any]) -> Run:
    """The run that was read from `record`, with its later fields filled in if an earlier release exported it."""
    if run.provenance is None or VERSION_KEY in record:
        return run
    found = fields_from_details(run.details, run.provenance.base_id)
    given = {name: getattr(run, name) for name, default in LATER_FIELDS.items() if getattr(run, name) != default}
    return replace(run, **found | given)


def version_mark(run: Run) -> dict[str, int]:
    """What an export must add to a run whose own details or id would be mistaken for an earlier release's."""
    return {} if upgraded(run, {}) == run else {VERSION_KEY: 2}
