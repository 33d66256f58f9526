"""The filters and options of a report or figure, shared by the pages, the command line and the Python API."""

import shlex
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from atlas_core.errors import UsageError
from atlas_core.failure_modes import FAILURE_MODES
from atlas_core.records import IMPACTS

SIDEBAR_FILTERS = ("benchmark", "suite", "condition", "model", "collection")
RUN_FILTERS = (*SIDEBAR_FILTERS, "agent", "job", "system")
GATE_FACTORS = (
    "policy_compliance",
    "policy_faithfulness",
    "execution_consistency",
    "data_faithfulness",
    "intent_adherence",
    "question_fulfilment",
)
# The kinds of breach of those factors, gravest first. A success is of the gravest kind that it shows.
BREACHES = {"material": "Material breach", "demanded": "Breach demanded by the key", "trivial": "Trivial breach"}
GROUPINGS = ("operations", "clusters")
COLUMN_INCHES = {"single": 3.25, "double": 6.75}
_MAY_BE_EMPTY = (bool, str, tuple, list, set, dict)


def _option(default: Any, text: str, choices: tuple[str, ...] = ()) -> Any:
    return field(default=default, metadata={"help": text, "choices": choices})


@dataclass(frozen=True, kw_only=True)
class Request:
    """Each field is also a flag. One whose default is `()` may be given several times."""

    benchmark: tuple[str, ...] = _option((), "Only this benchmark.")
    suite: tuple[str, ...] = _option((), "Only this suite or domain.")
    condition: tuple[str, ...] = _option((), "Only this condition.")
    model: tuple[str, ...] = _option((), "Only this model.")
    agent: tuple[str, ...] = _option((), "Only this agent (harness or prompting strategy).")
    collection: tuple[str, ...] = _option((), "Only this collection.")
    job: tuple[str, ...] = _option((), "Only this job: one launch of a harness. `atlas report jobs` lists them.")
    system: tuple[str, ...] = _option((), "Only these systems, in this order.")
    failure_mode: tuple[str, ...] = _option((), "Only runs that failed in this way.", tuple(FAILURE_MODES))
    errors_as_failures: bool = _option(False, "Count runs whose harness or provider broke as failures.")
    pool_suites: bool = _option(False, "Treat a benchmark's suites as one task set.")
    shared_tasks: bool = _option(False, "Use only the tasks that every system in a slice ran.")
    include_flawed: bool = _option(False, "Keep the tasks that were marked as flawed.")
    own_runs: bool = _option(False, "Leave out the runs that come with Agent Atlas.")
    labeller: tuple[str, ...] = _option(
        (), "Whose labels. Default: for a heatmap or the gate the best that covers, else rules."
    )
    taxonomy: str = _option("", "Which categories. Default: coding or arft where the runs fit, else agentatlas-poc.")
    level: str = _option("", "Roll categories up by one of the taxonomy's groups, such as stage.")
    measure: str = _option("rate", "A rate of runs checked, or a share of violations.", ("rate", "share"))
    where_applicable: bool = _option(False, "Rate each category among the runs where it could apply, not all checked.")
    among: str = _option("all", "Which runs to count.", ("all", "failed", "successful"))
    impact: tuple[str, ...] = _option((), "Only labels of this impact.", IMPACTS)
    a: str = _option("", "The first labeller of a pair; for compare, the baseline.")
    b: str = _option("", "The second labeller of a pair; for compare, the candidate.")
    reference: str = _option("", "The labeller that others are measured against, or corrected by.")
    unit: str = _option(
        "", "Compare labellers by step or by run. Default: by step, where both label steps.", ("", "step", "run")
    )
    interval_width: str = _option("0.1", "The wanted width of a corrected interval, as a fraction.")
    baseline: str = _option("", "The system, collection or job to compare against.")
    candidate: str = _option("", "The system, collection or job to compare with it.")
    order: str = _option("success", "The order of a heatmap's systems.", ("success", "similarity"))
    factor: tuple[str, ...] = _option((), "Gate on this factor. Default: all six.", GATE_FACTORS)
    strict_gate: bool = _option(False, "PAE's strict gate: any breach corrupts, even a trivial or demanded one.")
    operations: str = _option("", "The set of work operations. Default: final-18.")
    corpus: str = _option("", "The body of work. Default: your newest O*NET build, else the shipped one.")
    job_zone: tuple[str, ...] = _option((), "Only work in this O*NET job zone. Default: 3 to 5.", tuple("12345"))
    family: tuple[str, ...] = _option((), "Only the work of this occupation family, such as legal.")
    inventory: str = _option("", "The benchmark inventory: working (default), published, wider or your own.")
    add: tuple[str, ...] = _option((), "Suppose a further benchmark: one of another inventory, or NAME=OPERATION;...")
    drop: tuple[str, ...] = _option((), "Suppose the inventory without this benchmark.")
    keep: str = _option("operations", "What the smallest suite must keep covered.", ("operations", "tiers"))
    grouping: str = _option("operations", "Sort tasks into operations, or into groups of clusters.", GROUPINGS)
    rename: tuple[str, ...] = _option((), "A system's short name in a figure or comparison, as OLD=NEW.")
    title: str = _option("", "A figure's title.")
    width: str = _option("double", "A figure's width: single, double, or a number of inches.")

    def __post_init__(self) -> None:
        for option in fields(self):
            value, choices = getattr(self, option.name), option.metadata["choices"]
            for item in value if isinstance(value, tuple) else [value]:
                if choices and item not in choices:
                    raise UsageError(f"{flag(option.name)} cannot be {item!r}. Choose from: {', '.join(choices)}.")
        if wrong := [pair for pair in self.rename if "=" not in pair]:
            raise UsageError(f"--rename {wrong[0]!r} has no '='. Write it as OLD=NEW.")
        if not 2.5 <= self.inches <= 30:
            raise UsageError(f"--width cannot be {self.width!r}. Use single, double, or 2.5 to 30 inches.")

    @classmethod
    def of(cls, **given: Any) -> "Request":
        """Takes one value or a list for a repeatable field, a dict for `rename`, and None for unset."""
        options = {option.name: option for option in fields(cls)}
        values: dict[str, Any] = {}
        for name, value in given.items():
            if name not in options:
                raise UsageError(f"There is no option {name!r}. Choose from: {', '.join(options)}.")
            if value is None:
                continue
            if isinstance(value, dict):
                value = [f"{old}={new}" for old, new in value.items()]
            default = options[name].default
            if isinstance(default, tuple):
                values[name] = tuple(dict.fromkeys(map(str, [value] if isinstance(value, str | int) else value)))
            else:
                values[name] = bool(value) if isinstance(default, bool) else str(value)
        return cls(**values)

    @classmethod
    def checked(cls, caller: str, accepted: Collection[str], options: Mapping[str, Any]) -> "Request":
        """Like `of`, for a `caller` that reads only the `accepted` options. Any other is a UsageError."""
        given = given_options(options)
        check_options(caller, given, accepted)
        return cls.of(**{name: options[name] for name in given})

    @property
    def inches(self) -> float:
        try:
            return COLUMN_INCHES.get(self.width) or float(self.width)
        except ValueError:
            return 0.0

    @property
    def filters_runs(self) -> bool:
        return any(getattr(self, name) for name in RUN_FILTERS)

    @property
    def short_names(self) -> dict[str, str]:
        return {old: new for old, _, new in (pair.rpartition("=") for pair in self.rename)}

    def changed(self) -> dict[str, Any]:
        """The fields that differ from their defaults."""
        return {o.name: getattr(self, o.name) for o in fields(self) if getattr(self, o.name) != o.default}

    def flags(self) -> str:
        """The equivalent command-line flags."""
        words = []
        for name, value in self.changed().items():
            if value is True:
                words.append(flag(name))
            else:
                for item in value if isinstance(value, tuple) else [value]:
                    words += [flag(name), item]
        return shlex.join(words)


OPTION_NAMES = tuple(option.name for option in fields(Request))
BUNDLE_OPTIONS = tuple(name for name in OPTION_NAMES if name != "title")


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def given_options(options: Mapping[str, Any]) -> list[str]:
    """The names that are set or unknown. None, False and an empty value mean unset, like a flag that is left out."""
    return [
        name
        for name, value in options.items()
        if name not in OPTION_NAMES or not (value is None or (isinstance(value, _MAY_BE_EMPTY) and not value))
    ]


def check_options(caller: str, given: Iterable[str], accepted: Collection[str]) -> None:
    """Raises UsageError for an option that `caller`, such as "The report outcomes", does not take."""
    for name in given:
        if name not in OPTION_NAMES:  # only Python can misspell one, so answer with keywords
            raise UsageError(f"There is no option {name!r}. {caller} takes: {', '.join(accepted) or 'no options'}.")
        if name not in accepted:
            flags = ", ".join(map(flag, accepted)) or "no options"
            raise UsageError(f"{caller} does not take {flag(name)}. It takes: {flags}.")
