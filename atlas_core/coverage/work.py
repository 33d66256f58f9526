"""The work that a request selects: a corpus, narrowed by job zone and occupation family."""

from dataclasses import dataclass

import pandas as pd

from atlas_core.coverage.corpus import FAMILIES, KNOWLEDGE_WORK_ZONES
from atlas_core.coverage.operations import OperationSet, operation_set
from atlas_core.errors import UsageError
from atlas_core.scoring.scope import Scope
from atlas_core.store.coverage.queries import corpora, work_totals
from atlas_core.store.rows import Row
from atlas_core.text import normalize_name


@dataclass(frozen=True)
class Work:
    about: Row  # the corpus's row of the view `corpora`
    operations: OperationSet
    totals: pd.DataFrame  # job_zone, family, operation, tasks, salience; includes unassigned work
    zones: tuple[int, ...]
    families: tuple[str, ...]

    @property
    def weight(self) -> str:
        """The column of `totals` that shares are taken of."""
        return "salience" if self.about["rated"] else "tasks"

    @property
    def assigned(self) -> pd.DataFrame:
        """The rows of `totals` that have one of the set's operations."""
        return self.totals[self.totals.operation.isin(list(self.operations.names))]


def chosen_corpus(scope: Scope) -> Row:
    request, known = scope.request, corpora(scope.connection)
    if request.operations or not request.corpus:
        name = operation_set(scope.connection, request.operations).name
        known = [row for row in known if row["operation_set"] == name]
    for row in known:
        if request.corpus in ("", row["corpus"]):
            return row
    within = f" for {request.operations}" if request.operations else ""
    raise UsageError(
        f"There is no corpus {request.corpus!r}{within}. Choose from: {', '.join(r['corpus'] for r in known)}."
    )


def chosen_operations(scope: Scope) -> OperationSet:
    return operation_set(scope.connection, chosen_corpus(scope)["operation_set"])


def _totals(scope: Scope) -> pd.DataFrame:
    return work_totals(scope.connection, chosen_corpus(scope)["corpus"])


def zones_and_families(scope: Scope) -> tuple[list[str], list[str]]:
    """The job zones and the families that the chosen corpus can be narrowed to."""
    totals = _totals(scope)
    return [str(zone) for zone in sorted(totals.job_zone.dropna().unique())], sorted(totals.family.dropna().unique())


def _family(written: str, known: list[str]) -> str:
    """The family that is meant by a name, a part of its name, or its two-digit code."""
    wanted = normalize_name(FAMILIES.get(written, written))
    found = [name for name in known if normalize_name(name) == wanted] or [
        name for name in known if wanted in normalize_name(name)
    ]
    if len(found) != 1:
        raise UsageError(f"--family {written!r} does not name one family. Choose from: {'; '.join(found or known)}.")
    return found[0]


def selected_work(scope: Scope) -> Work:
    request, about, totals = scope.request, chosen_corpus(scope), _totals(scope)
    known_zones, known_families = zones_and_families(scope)
    for flag, asked, known in (
        ("--job-zone", request.job_zone, known_zones),
        ("--family", request.family, known_families),
    ):
        if asked and not known:
            raise UsageError(f"The corpus {about['corpus']} cannot be narrowed by {flag}. Leave it out, or use onet.")
    zones = tuple(sorted(map(int, request.job_zone))) or (KNOWLEDGE_WORK_ZONES if known_zones else ())
    families = tuple(dict.fromkeys(_family(name, known_families) for name in request.family))
    if zones:
        totals = totals[totals.job_zone.isin(zones)]
    if families:
        totals = totals[totals.family.isin(families)]
    work = Work(about, chosen_operations(scope), totals, zones, families)
    if not work.assigned[work.weight].sum() > 0:
        raise UsageError("No work in these job zones and families has an operation. Choose more job zones.")
    return work
