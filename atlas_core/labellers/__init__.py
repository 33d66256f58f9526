"""The built-in labellers: a Run in, the same Run with steps, labels and checks out."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from atlas_core.labellers import benchmark, outcome_only
from atlas_core.labellers.clauses import clause_rules
from atlas_core.labellers.engine import Rule, apply_rules
from atlas_core.labellers.failure_modes import with_failure_mode
from atlas_core.labellers.fault import fault_of
from atlas_core.labellers.measures import measure
from atlas_core.labellers.research_rules import RESEARCH_RULES
from atlas_core.labellers.rules import RULES
from atlas_core.labellers.steps import ParsedActions, derive_steps, parse_actions
from atlas_core.labellers.view import RunView
from atlas_core.procedure import Procedure, procedure_for
from atlas_core.records import BUILT_IN_LABELLERS, Label, Labeller, Run

RULES_LABELLER = Labeller(
    "rules",
    "rules",
    version="2",
    description="Rules that read the transcript, the domain's procedure and the task's expected actions.",
)
_HINTS = Labeller(
    "hints",
    "rules",
    description="Findings that may not be the agent's fault. They say where to look, and gate nothing.",
)
_FAULT_RULES = tuple(rule for rule in RULES if not rule.hint)
_HINT_RULES = tuple(rule for rule in RULES if rule.hint)
LABELLERS: tuple[Labeller, ...] = (RULES_LABELLER, outcome_only.LABELLER, _HINTS, benchmark.LABELLER)
PluginRules = Mapping[Labeller, Sequence[Rule]]


def _finding_seed(run: Run) -> str:
    """What finding ids are derived from. The store may change `run_id` when two runs share one."""
    return f"{run.provenance.base_id} {run.provenance.fingerprint}" if run.provenance else run.run_id


def _has_real_steps(run: Run) -> bool:
    """False for a research run without a log, or with one that is merely shown as a step."""
    return bool(run.messages) and not (run.research and run.research.log_unsplit)


def labelled(run: Run, procedures: Sequence[Procedure] = (), plugin_rules: PluginRules | None = None) -> Run:
    """The run with its failure mode, steps, measures and labels, under the procedure that fits it best.

    A run with neither a transcript nor a report gets only its failure mode, and keeps the rest.
    """
    run = with_failure_mode(run)  # first, since it can change the outcome that the rules read
    if not (run.messages or run.research):
        return run
    procedure = procedure_for(run, procedures)
    parsed = parse_actions(run, procedure)
    run = label_run(run, procedure, parsed, plugin_rules)
    return replace(run, measures=measure(run, procedure, parsed)) if _has_real_steps(run) else run


def label_run(
    run: Run, procedure: Procedure, parsed: ParsedActions | None = None, plugin_rules: PluginRules | None = None
) -> Run:
    """Derives the steps, and replaces the labels and checks of the built-in labellers and these plugins."""
    if not (run.messages or run.research):
        return run
    parsed, plugin_rules = parsed or parse_actions(run, procedure), plugin_rules or {}
    steps = derive_steps(run, procedure, parsed)
    if not _has_real_steps(run):  # a word somewhere in a whole log makes it no question, refusal or stop
        steps = tuple(replace(step, decision="unknown") for step in steps)
    replaced = BUILT_IN_LABELLERS | {labeller.name for labeller in plugin_rules}
    labels = [label for label in run.labels if label.labeller not in replaced]
    checks = [check for check in run.checks if check.labeller not in replaced]
    view = None
    if run.outcome != "error":
        view, key = RunView(run, procedure, steps, parsed), _finding_seed(run)
        of_report = RESEARCH_RULES if run.research else ()  # any other run stays unchecked in ARFT's taxonomy
        if _has_real_steps(run):
            found = [
                apply_rules(RULES_LABELLER, (*_FAULT_RULES, *clause_rules(procedure)), view, key),
                outcome_only.label(key, steps),
                apply_rules(_HINTS, (*_HINT_RULES, *of_report), view, key),
                benchmark.label(run, key),
                *(apply_rules(labeller, rules, view, key) for labeller, rules in plugin_rules.items()),
            ]
        else:  # the rules that read a transcript have checked nothing
            found = [apply_rules(_HINTS, of_report, view, key)]
        for new_labels, new_checks in found:
            labels += new_labels
            checks += new_checks
        run = with_failure_mode(run, view)
    run = replace(run, steps=steps, procedure=procedure.name, labels=tuple(labels), checks=tuple(checks))
    return replace(run, fault=fault_of(run, view))


def diagnosed(run: Run, procedures: Sequence[Procedure] = ()) -> Run:
    """The run with its failure mode, and with the fault that its present labels show. No rule is applied."""
    view = None
    if run.messages and (run.task.expected_actions is not None or run.task.required_outputs):
        procedure = procedure_for(run, procedures)
        parsed = parse_actions(run, procedure)
        view = RunView(run, procedure, derive_steps(run, procedure, parsed), parsed)
    run = with_failure_mode(run, view)
    return replace(run, fault=fault_of(run, view))


def first_mistake(labels: Sequence[Label]) -> Label | None:
    """Where to look first: the earliest `rules` or `hints` label that did harm, else the earliest of any impact."""

    def order(label: Label) -> tuple[bool, bool, int, int]:
        return label.impact == "benign", label.message is None, label.message or 0, label.call or 0

    own = (label for label in labels if label.labeller in (RULES_LABELLER.name, _HINTS.name) and label.fault == "agent")
    return min(own, key=order, default=None)
