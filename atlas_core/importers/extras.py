"""What an export holds beside its runs: the rest of what changes a number or is people's work.

What concerns one run is on that run's line, so it follows the run through filters, renames and the parts of a large
file. The rest is on the first line.
"""

from dataclasses import dataclass, field
from typing import Annotated, Literal

import msgspec

from atlas_core.procedure import Procedure
from atlas_core.records import Check, Count, Impact, Label, Labeller, Outcome, Record
from atlas_core.taxonomy import NO_LABEL, UNEXPLAINED, Taxonomy

FORMAT_VERSION = 1
Owner = tuple[str, str]  # a labeller and a taxonomy


class SampleDraw(Record, frozen=True):
    id: str  # by which the file refers to it
    series: str
    design: str = ""
    drawn: Count | None = None
    chance: Annotated[float, msgspec.Meta(gt=0, le=1)] | None = None


class ReviewQueue(Record, frozen=True):
    queue: Count
    kind: Literal["random", "disagreements", "cell"]
    title: str
    taxonomy: str
    size: Count
    sample: str


class Search(Record, frozen=True):
    name: str
    text: str
    places: list[str]

    def __post_init__(self) -> None:
        if self.name in (*UNEXPLAINED, NO_LABEL, ""):
            raise ValueError(f"a kept search cannot be called {self.name!r}")


class Alias(Record, frozen=True):
    kind: Literal["system", "suite"]
    old: tuple[str, str]
    new: tuple[str, str]


class Header(Record, frozen=True):
    atlas_format: int
    taxonomies: tuple[Taxonomy, ...] = ()
    labellers: tuple[Labeller, ...] = ()
    procedures: tuple[Procedure, ...] = ()  # the first that fits a run applies
    samples: tuple[SampleDraw, ...] = ()
    queues: tuple[ReviewQueue, ...] = ()
    searches: tuple[Search, ...] = ()
    aliases: tuple[Alias, ...] = ()


class SamplePlace(Record, frozen=True):
    """A run's place among those that a sample was drawn from."""

    sample: str
    stratum: Count
    position: Count | None = None
    members: tuple[Owner, ...] = ()  # who got the run through this sample


class Closing(Record, frozen=True):
    """A finish or "cannot judge" that a later one of the same run and queue took the place of."""

    number: Count
    judged: bool
    note: str = ""


class UndoState(Record, frozen=True):
    """What a reviewer's action changed, and no more, so that undoing it leaves another tab's work alone."""

    added: str = ""  # a finding id
    removed: tuple[Label, ...] = ()
    check: Check | None = None
    replaced: tuple[Closing, ...] = ()  # the latest last


class ReviewAction(Record, frozen=True):
    number: Count  # orders the actions of the whole file
    reviewer: str
    taxonomy: str
    kind: Literal["mark", "unmark", "finish", "pass", "skip", "reveal"]
    queue: Count | None = None
    note: str = ""
    earlier: UndoState = UndoState()


class Vote(Record, frozen=True):
    reviewer: str
    labeller: str
    finding_id: str
    taxonomy: str
    code: str
    confirmed: bool


class JudgeFailure(Record, frozen=True):
    labeller: str
    taxonomy: str
    reason: str
    reply: str = ""
    request: str | None = None


class Unmapped(Record, frozen=True):
    labeller: str
    taxonomy: str
    step: Count
    impact: Impact
    description: str
    evidence: str = ""


class Analysis(Record, frozen=True):
    labeller: str
    text: str


class TableOutcome(Record, frozen=True):
    outcome: Outcome
    source: str
    own_outcome: Outcome
    score: float | None = None


class RunExtras(Record, frozen=True):
    flawed: str | None = None  # why its task is left out of reports
    samples: tuple[SamplePlace, ...] = ()
    reviews: tuple[ReviewAction, ...] = ()
    votes: tuple[Vote, ...] = ()
    failures: tuple[JudgeFailure, ...] = ()
    unmapped: tuple[Unmapped, ...] = ()
    analyses: tuple[Analysis, ...] = ()
    table_outcomes: tuple[TableOutcome, ...] = ()


@dataclass
class Extras:
    """Those of one file, or of one part of it."""

    headers: list[Header] = field(default_factory=list)
    of_runs: dict[int, RunExtras] = field(default_factory=dict)  # by the run's index in the reading
    procedures: dict[int, str] = field(default_factory=dict)  # that each transcript was labelled under when exported
    sealed: bool = False  # an export wrote it

    @property
    def change_a_database(self) -> bool:
        return bool(self.of_runs) or any(h != Header(h.atlas_format, labellers=h.labellers) for h in self.headers)
