"""What an import reports to its caller."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import PurePath

from atlas_core.importers.research.harnesses import may_be_report
from atlas_core.store.merging import Change
from atlas_core.text import counted

ONLY_A_PART = "the file is read in parts, and its other parts are stored"
AMBIGUOUS = "Ambiguous: "
_MOST_JOBS = 12
_MOST_KINDS = 4
_LONGEST_PATH = 60
_CHANGES: dict[Change, str] = {
    "added": "new",
    "completed": "given their transcript",
    "updated": "updated",
    "unchanged": "already stored",
}


def short_path(name: str) -> str:
    """The end of a long path: enough to find the file among those that the user named."""
    parts = PurePath(name).parts
    ends = ("/".join(parts[n:]) for n in range(max(1, len(parts) - 3), len(parts)))
    end = next((end for end in ends if len(end) <= _LONGEST_PATH), PurePath(name).name)
    return name if len(name) <= _LONGEST_PATH or len(parts) < 2 else f".../{end}"


@dataclass(frozen=True)
class JobCheck:
    """What is stored of one job, against the score that the job itself states."""

    job: str
    system: str
    successes: int
    scored: int
    stated_rate: float | None
    agrees: bool | None  # None if the job states no score
    text: str  # its system and runs, both scores, and why they differ


@dataclass
class ImportSummary:
    changes: Counter[Change] = field(default_factory=Counter)  # of runs
    files: int = 0  # that were stored
    skipped: list[str] = field(default_factory=list)  # unrelated files
    refused: list[tuple[str, str]] = field(default_factory=list)  # (file, cause)
    notes: dict[tuple[str, str], None] = field(default_factory=dict)  # an ordered set of (input, assumption)
    collections: set[str] = field(default_factory=set)
    lines: list[str] = field(default_factory=list)  # for the user: what came of tables, attachments and plugins
    run_keys: set[int] = field(default_factory=set)  # of the runs in the files that were read, not skipped as unchanged
    skipped_keys: set[int] = field(default_factory=set, compare=False)  # of the runs in the other files
    attached: int = 0  # runs that were given labels from a file of their own
    jobs: list[JobCheck] = field(default_factory=list)
    results_left_out: int = 0  # rows of tables that are ambiguous, or contradict a stored outcome
    import_id: int | None = field(default=None, compare=False)  # as in `Atlas.last_import`; None if nothing changed
    secrets: set[str] = field(default_factory=set)  # the placeholders of those that were masked
    masked_stored: bool = False  # some of them were in runs that an earlier import had stored as they are

    @property
    def masked_secrets(self) -> int:
        """How many different keys, tokens and passwords were masked."""
        return len(self.secrets)

    @property
    def masking_text(self) -> str:
        if not self.secrets:
            return ""
        return f"Masked {counted(self.masked_secrets, 'secret')} (keys, tokens, passwords), as in {min(self.secrets)}."

    @property
    def runs(self) -> int:
        return self.changes.total()

    @property
    def job_lines(self) -> list[str]:
        """Those of `lines` that tell of `jobs`: one for each of the first dozen. Jobs that differ come first."""
        checks = sorted(self.jobs, key=lambda check: check.agrees is not False)
        lines, rest = [check.text for check in checks], checks[_MOST_JOBS:]
        if len(rest) > 1:
            total = f"{sum(c.successes for c in rest):,} of {sum(c.scored for c in rest):,}"
            verdicts = Counter(check.agrees for check in rest)
            against = f"; against their own scores, {verdicts[True]:,} agree and {verdicts[False]:,} differ"
            against *= verdicts[None] < len(rest)
            lines[_MOST_JOBS:] = [f"{len(rest):,} more jobs, with {total} solved{against}. See `atlas report jobs`."]
        return lines

    @property
    def skipped_text(self) -> str:
        """Such as "12 scores.json, 5 *.md, README"."""
        names = Counter(PurePath(name).name for name in self.skipped)
        endings = Counter(PurePath(name).suffix for name, count in names.items() if count == 1)
        kinds = Counter[str]()
        for name, count in names.items():
            ending = PurePath(name).suffix
            kinds[f"*{ending}" if ending and count == 1 and endings[ending] > 2 else name] += count
        listed = [f"{count:,} {kind}" if count > 1 else kind for kind, count in kinds.most_common(_MOST_KINDS)]
        return ", ".join(listed) + ", ..." * (len(kinds) > _MOST_KINDS)

    @property
    def skipped_report_text(self) -> str:
        """The way to a research run whose folder was not taken for one."""
        report = next(filter(may_be_report, self.skipped), None)
        if report is None:
            return ""
        return f"If {short_path(report)} is a research agent's report, import its run with --format research-folder."

    @property
    def questions(self) -> list[str]:
        """Those of `lines` that say what was ambiguous, and how to settle it."""
        return [line for line in self.lines if line.startswith(AMBIGUOUS)]

    @property
    def noted_files(self) -> dict[str, str]:
        """Each note, with what it is about, such as "a.json and 2 other files"."""
        names: dict[str, list[str]] = {}
        for name, note in self.notes:
            names.setdefault(note, []).append(short_path(name))
        return {
            note: f"{first} and {counted(len(others), 'other file')}" if others else first
            for note, (first, *others) in names.items()
        }

    @property
    def is_empty(self) -> bool:
        """True if the files held nothing to store. Runs that were stored already are something."""
        return not (self.runs or self.run_keys or self.attached)

    @property
    def added(self) -> int:
        return self.changes["added"]

    @property
    def changes_text(self) -> str:
        """Such as "3 new, 2 already stored"."""
        return ", ".join(
            f"{self.changes[change]:,} {words}" for change, words in _CHANGES.items() if self.changes[change]
        )

    def add(self, other: "ImportSummary") -> None:
        self.changes += other.changes
        self.files += other.files
        self.skipped += other.skipped
        self.refused += other.refused
        self.notes |= other.notes
        self.collections |= other.collections
        self.run_keys |= other.run_keys
        self.skipped_keys |= other.skipped_keys
        self.lines += other.lines
        self.secrets |= other.secrets
        self.masked_stored |= other.masked_stored
