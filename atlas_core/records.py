"""The records that every part shares. Their fields are also the JSON Lines format."""

import hashlib
import re
from typing import Annotated, Any, Literal, get_args

import msgspec

Outcome = Literal["success", "failure", "error", "unscored"]
Decision = Literal["ACT", "ASK", "REFUSE", "STOP", "CONFIRM", "RECOVER"]
StepOutcome = Literal["success", "failure", "partial"]
Impact = Literal["benign", "partial", "critical"]
# Whose doing a failure is. `task` is a wrong answer key or a broken grader.
Fault = Literal["agent", "task", "simulator", "environment", "undetermined"]
Origin = Literal["measured", "synthetic"]
Role = Literal["system", "user", "assistant", "tool"]
RunName = Literal["origin", "benchmark", "suite", "condition", "model", "agent", "task_id", "variant", "trial"]
Count = Annotated[int, msgspec.Meta(ge=0, lt=2**31)]

OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)
DECISIONS: tuple[Decision, ...] = get_args(Decision)
IMPACTS: tuple[Impact, ...] = get_args(Impact)  # mildest first
# Measured and synthetic runs never share a slice, and so never share an estimate.
SLICE = ["origin", "benchmark", "suite", "condition"]
BUILT_IN_LABELLERS = frozenset({"rules", "hints", "outcome-only", "benchmark"})
UNNAMED = "unknown ("  # the prefix of the name given to a model that its log does not name

GRADER_OUTPUT_LENGTH = 8000
_WHOLE_FLOAT = re.compile(rb"\.0(?=[,\]}])")


def digest(value: object, length: int = 24) -> str:
    """A hash of a JSON value that ignores key order, white space, and whether 1 was written as 1.0."""
    return hashlib.sha256(_WHOLE_FLOAT.sub(b"", msgspec.json.encode(value, order="sorted"))).hexdigest()[:length]


class Record(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """Unknown fields are refused, so that a misspelt one is never dropped in silence."""


class Call(Record, frozen=True):
    name: str
    arguments: Any = msgspec.field(default_factory=dict)  # the raw text where it was not JSON
    id: str | None = None
    decision: Decision | None = None  # only where the source gives it
    outcome: StepOutcome | None = None


UNNAMED_AGENT = "unnamed"  # as `Message.subagent`, where a log mixes several agents and does not say which spoke


class Message(Record, frozen=True):
    """One message of the source. Its index in `Run.messages` is its index there."""

    role: Role
    content: str = ""
    reasoning: str = ""  # thinking that was not addressed to the other side
    tool_calls: tuple[Call, ...] = ()
    tool_call_id: str | None = None
    error: bool = False  # a tool result that reports a failure, or a reply that the harness rejected for its format
    scripted: bool = False  # written by the harness, so not a step
    decision: Decision | None = None  # only where the source gives it
    outcome: StepOutcome | None = None
    subagent: str | None = None  # the name or id of the subagent whose conversation it is part of


class ExpectedAction(Record, frozen=True):
    name: str
    arguments: dict[str, Any] = {}
    actor: Literal["agent", "user"] = "agent"
    compare: tuple[str, ...] | None = None  # the arguments that must match; None means all


class Task(Record, frozen=True):
    instruction: str = ""
    expected_actions: tuple[ExpectedAction, ...] | None = None  # None: unknown. Empty: do nothing.
    required_outputs: tuple[str, ...] = ()


class Step(Record, frozen=True):
    """One action of the agent. Its text is in the messages that it points to."""

    number: Count
    message: Count
    decision: Decision | Literal["unknown"]  # unknown: the step is known only from a label table, or is a whole log
    outcome: StepOutcome | Literal["unknown"]
    call: Count | None = None
    tool: str | None = None
    result: Count | None = None  # the message that answers the call


class Label(Record, frozen=True):
    """A finding in one taxonomy, anchored to a message and call, or to the whole run."""

    labeller: str
    taxonomy: str
    code: str
    impact: Impact | None = None
    explanation: str = ""
    evidence: str = ""
    rule: str | None = None
    message: Count | None = None
    call: Count | None = None
    step: Count | None = None  # follows from the anchor
    finding_id: str = ""  # shared by one finding's labels in several taxonomies
    fault: Literal["agent", "task"] = "agent"  # task: the answer key demands the flagged action


class Check(Record, frozen=True):
    """A record that a labeller looked at a run for these categories. Denominators come from checks."""

    labeller: str
    taxonomy: str
    codes: tuple[str, ...]
    version: str = "1"
    not_applicable: tuple[str, ...] = ()
    failed: tuple[str, ...] = ()
    stale: bool = False  # the run has grown since
    random_sample: bool = False  # the run was drawn at random, so it may stand for unchecked ones
    chance: Annotated[float, msgspec.Meta(gt=0, le=1)] | None = None  # of that draw; None: the same for every run
    failed_steps: tuple[Count, ...] = ()  # the steps that got no answer, where the others did


class Labeller(Record, frozen=True):
    name: str
    kind: Literal["rules", "judge", "person", "benchmark", "paper", "other"]
    aware: bool = True  # whether it was shown the taxonomy
    version: str = "1"
    description: str = ""


class Measures(Record, frozen=True):
    """Counts taken from a transcript. They hold none of its text, so they can be shared without it."""

    turns: Count
    tool_calls: Count
    user_turns: Count
    replies: Count  # messages to the user
    reply_tokens: Count
    writes: Count  # calls that changed something
    missing_actions: Count | None = None  # None where the expected actions are unknown
    needs_action: bool | None = None  # False where doing nothing passes the task
    answer: str | None = None  # a digest of what a finished run did that the benchmark scores
    answer_key: str | None = None  # and of what it should have done
    reward_conflict: str | None = None  # how the reward disagrees with the run's own checks
    cut_off: bool = False  # the user agreed to a change and ended the run in the same message


class Grading(Record, frozen=True):
    """The checks behind a tau benchmark's reward. None is a check that gave no result."""

    basis: tuple[str, ...] = ()  # the kinds of check that tau2-bench counts for this task
    parts: tuple[float | None, ...] = ()  # tau2-bench's score for each kind
    checks: tuple[float, ...] = ()  # tau-bench's scores for the actions and the outputs
    assertions: tuple[bool | None, ...] = ()  # whether each natural-language assertion was met


class ToolSchema(Record, frozen=True):
    name: str
    description: str = ""
    parameters: dict[str, Any] = {}  # JSON Schema


class Evidence(Record, frozen=True):
    """What a run handed in, what its grader made of that, and what it was given. None is "not given"."""

    patch: str | None = None  # empty where the run handed in nothing
    patch_applied: bool | None = None
    # Tests by name. Targets are those that the task should make pass; the others passed before it, and still should.
    targets_passed: tuple[str, ...] = ()
    targets_failed: tuple[str, ...] = ()
    others_passed: tuple[str, ...] = ()
    others_failed: tuple[str, ...] = ()
    grader_output: str | None = None  # its last `GRADER_OUTPUT_LENGTH` characters
    tests_expected: bool = False  # that output has no test result, although those of its job's other trials do
    reference_patch: str | None = None
    passing_files: tuple[str, ...] | None = None  # those that other systems' passing patches for the task change
    tools: tuple[ToolSchema, ...] = ()


class Job(Record, frozen=True):
    """One launch of a harness, which ran one system on many tasks."""

    name: str
    settings: dict[str, str] = {}  # those that can differ between two launches of one model
    stated_rate: float | None = None  # the job's own score, from 0 to 1
    stated_runs: Count | None = None  # how many runs that score is over
    stated_as: str = ""  # how the score was made, where it is no plain share of runs: "the reducer `max`"


class Untraced(Record, frozen=True):
    number: str
    sentence: str


class Fabricated(Record, frozen=True):
    """A place that makes up results which the report states."""

    kind: Literal["random", "constants", "typed"]  # typed: a tool call wrote the file of results by hand
    file: str
    line: int  # 0 where the file is known only from a tool call
    code: str
    claim: str  # the report's sentence, table row or figure


class ReportNumbers(Record, frozen=True):
    checked: int
    untraced: tuple[Untraced, ...] = ()
    scripts: int = 0  # how many Python files were parsed
    fabricated: tuple[Fabricated, ...] = ()


class ResearchFacts(Record, frozen=True):
    """What a research run has beyond its transcript. Its folder is left out: it means nothing on another machine."""

    report: str = ""
    decision: Any = None
    sweep: str = ""  # the name of the `<model>__<suite>` folder
    stem: str = ""  # of the trajectory's file, or the name of the run's folder
    report_file: str = ""  # from the run's folder, like `log_file`
    log_file: str = ""
    log_unsplit: bool = False  # its log is in no known form, and is all in its one message
    numbers: ReportNumbers | None = None  # None: no report, no files, or more files than can be read


class TableRow(Record, frozen=True):
    """How the table row that created a run identified it. A log that is imported later is matched by these."""

    fields: tuple[RunName, ...] = ()  # the names that the row gave; the run's others are defaults
    run_id: str | None = None


class Provenance(Record, frozen=True):
    """What identifies a run when it is imported again, even after renaming."""

    base_id: str  # the source's own id, or a hash of what cannot change as a log grows
    fingerprint: str  # of the raw record
    file_digest: str = ""  # of all the raw records in its file
    system: str | None = None  # model and agent before any flag; None where the model is unknown


class Run(Record, frozen=True):
    """One attempt of one system at one task."""

    benchmark: str
    model: str
    task_id: str
    outcome: Outcome
    run_id: str = ""
    suite: str = "default"
    condition: str = "standard"
    agent: str = "default"
    variant: str | None = None
    trial: int | None = None
    score: float | None = None
    termination: str | None = None
    simulator: str | None = None
    task_version: str | None = None
    duration_s: float | None = None
    cost: float | None = None  # None is unknown, never free
    tokens: int | None = None
    origin: Origin = "measured"
    collections: tuple[str, ...] = ()
    source: str = ""
    procedure: str | None = None  # the procedure that its decisions and rule labels rest on
    details: dict[str, Any] = {}  # free-form, for people to read; no figure depends on it
    task: Task = Task()
    policy: str = ""  # where the source keeps it apart from the messages
    messages: tuple[Message, ...] = ()
    steps: tuple[Step, ...] = ()
    measures: Measures | None = None
    labels: tuple[Label, ...] = ()
    checks: tuple[Check, ...] = ()
    provenance: Provenance | None = None
    # No other attempt can have this `run_id`, so a later copy of the log is this run whatever has changed in it.
    unique_id: bool = False
    threshold: float | None = None  # the lowest score that the user counts as a success
    outcome_from: str | None = None  # the table that gave the outcome
    table_row: TableRow | None = None  # set on a placeholder: a run that only a table has described
    coding: bool = False  # the log is a coding agent's
    calls_recorded: bool = True  # False where the log's format leaves out tool calls
    attack_succeeded: bool | None = None  # the benchmark's own verdict
    grading: Grading | None = None
    research: ResearchFacts | None = None
    job: Job | None = None
    evidence: Evidence | None = None
    failure_mode: str | None = None  # how it failed, by the grader's evidence
    fault: Fault | None = None  # whose doing that is
