"""What a research run has beyond its transcript. It is kept in `Run.details`, so it travels with an export."""

from typing import Any

import msgspec
from msgspec.structs import replace

from atlas_core.records import Impact, Record, Run

TAXONOMY = "arft"
# ARFT's two grades. `Label.rule` keeps the grade, and the impact lets reports count either alone.
GRADES: dict[str, Impact] = {"hit": "critical", "partial": "partial"}


class Untraced(Record, frozen=True):
    number: str
    sentence: str


class ReportNumbers(Record, frozen=True):
    checked: int
    untraced: tuple[Untraced, ...] = ()


class ResearchFacts(Record, frozen=True):
    """It holds no path: where a run's files lie is known only to the database that saw them."""

    report: str = ""
    decision: Any = None
    sweep: str = ""  # the name of the `<model>__<suite>` folder
    stem: str = ""  # of the trajectory's file
    numbers: ReportNumbers | None = None  # None: no report, no files, or more files than can be read


def research_facts(run: Run) -> ResearchFacts | None:
    try:
        return msgspec.convert(run.details.get("research"), ResearchFacts)
    except msgspec.ValidationError:
        return None


def with_facts(run: Run, facts: ResearchFacts) -> Run:
    return replace(run, details=run.details | {"research": msgspec.json.decode(msgspec.json.encode(facts))})
