"""A report takes exactly the options that it uses."""

import re
import shlex
import shutil
import sys
from contextlib import suppress
from dataclasses import replace

import pytest

from atlas_core import Atlas
from atlas_core.errors import UsageError
from atlas_core.reports.options import RUNS
from atlas_core.reports.registry import REPORTS
from atlas_core.request import OPTION_NAMES, Request, flag
from tests.logs import judged, write_lines
from tests.test_docs import MANUAL, PAGES, ROOT


@pytest.fixture(scope="module")
def small(first_start, tmp_path_factory):
    """Two systems that each pass 2 of 4 tasks, checked by ann, bob (blind) and cat."""
    folder = tmp_path_factory.mktemp("options")
    atlas = Atlas(shutil.copy(first_start(False), folder / "atlas.duckdb"))
    runs = [
        judged(task, "success" if task < 2 else "failure", ["planning"], by="ann", model=model)
        for task in range(4)
        for model in ("x", "y")
    ]
    for run in runs:
        run["checks"] += [run["checks"][0] | {"labeller": name} for name in ("bob", "cat")]
    labellers = [{"name": "ann", "kind": "person"}, {"name": "bob", "kind": "person", "aware": False}]
    path = write_lines(folder / "r.jsonl", [{"atlas_format": 1, "labellers": labellers}, *runs])
    assert atlas.import_runs(path, workers=1).refused == []
    return atlas


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("outcomes", {"among": "failed"}, "does not take --among. It takes: --benchmark, --suite"),
        ("judged-corrupt", {"impact": "critical"}, "does not take --impact. It takes: .*--labeller, --factor"),
        ("corrupt", {"taxonomy": "agentatlas-poc"}, "does not take --taxonomy"),  # the default value too
        ("metrics", {"factor": "policy_compliance"}, "does not take --factor"),
        ("arft", {"benchmark": "b"}, "It takes: --model, --system, --level"),
        ("corpora", {"corpus": "onet"}, "It takes: no options"),
        ("signatures", {"order": "similarity", "system": "x"}, "--order has no effect on signatures with --system"),
        ("divergence", {"a": "ann", "labeller": "bob"}, "--labeller has no effect on divergence with --a"),
        ("compare", {"baseline": "x", "a": "y", "b": "y"}, "--a has no effect on compare with --baseline"),
        ("timing", {"measure": "share"}, "--measure has no effect on timing without --order"),
        ("unmapped", {"labeller": "nobody"}, "no labeller 'nobody'. Choose from: .*ann"),
        ("unmapped", {"taxonomy": "none"}, "no taxonomy 'none'. Choose from: .*agentatlas-poc"),
        ("judge-failures", {"a": "nobody"}, "no labeller 'nobody'"),
        ("divergence", {"labeller": "nobody"}, "no labeller 'nobody'"),
        ("compare", {"labeller": "nobody", "model": "absent"}, "no labeller 'nobody'"),
        ("confusion", {"level": "none", "model": "absent"}, "no level 'none'. It has: .*kind"),
    ],
)
def test_a_wrong_option_gets_the_same_error_in_python_and_on_the_command_line(small, cli, name, options, message):
    with pytest.raises(UsageError, match=message) as error:
        small.report(name, **options)
    flags = [word for option, value in options.items() for word in (flag(option), value)]
    result = cli("report", name, *flags, "--db", small.path)
    assert (result.exit_code, result.stdout, result.stderr) == (2, "", f"Error: {error.value}\n")


def test_every_route_to_a_report_refuses_an_unused_option(small, tmp_path):
    routes = [
        lambda **options: small.figure("outcomes", **options),
        lambda **options: small.caption("outcomes", **options),
        lambda **options: small.save_figure("outcomes", tmp_path / "f.svg", **options),
        lambda **options: small.result("outcomes", Request.of(**options)),
        lambda **options: small.publishing.save("f", "outcomes", **options),
        lambda **options: small.publishing.bundle(tmp_path / "b", reports="outcomes", **options),
        small.coverage.tree,
    ]
    for route in routes:
        with pytest.raises(UsageError, match="does not take --among"):
            route(among="failed")
    assert list(tmp_path.iterdir()) == [] and small.publishing.saved().empty


def test_only_a_figure_takes_drawing_options(small):
    with pytest.raises(UsageError, match="The report outcomes does not take --width"):
        small.report("outcomes", width="single")
    with pytest.raises(UsageError, match="The figure audit does not take --rename"):
        small.figure("audit", rename={"x": "X"})
    assert small.caption("outcomes", title="Ours", width="single").startswith("Ours.")


def test_a_misspelt_keyword_is_answered_with_the_reports_keywords(small):
    with pytest.raises(UsageError, match=r"no option 'modle'\. The report arft takes: model, system, level\."):
        small.report("arft", modle=None)


def test_an_unset_option_is_not_a_wrong_call(small):
    table = small.report("outcomes", among=None, impact=[], level="", shared_tasks=False)
    assert list(table.success_rate) == [0.5, 0.5]


def test_only_compare_takes_fail_on_regression(small, cli):
    result = cli("report", "outcomes", "--fail-on-regression", "--db", small.path)
    assert (result.exit_code, "Only compare" in result.stderr) == (2, True)


def test_narrowing_keeps_what_a_report_uses():
    request = Request(suite=("s",), among="failed", labeller=("ann",), a="ann", b="bob", width="single")
    assert REPORTS["outcomes"].narrow(request) == Request(suite=("s",), width="single")
    assert REPORTS["signatures"].narrow(request) == replace(request, a="", b="")
    assert REPORTS["divergence"].narrow(request) == replace(request, among="all", labeller=())


def test_a_bundle_gives_each_figure_only_its_own_options(small):
    files = small.publishing.build_bundle(reports=["outcomes", "signatures"], among="failed", labeller="ann").files
    commands = re.findall(r'"atlas figure (.*?)"', files["manifest.json"].decode())
    assert ["--among failed" in command for command in commands] == [False, True]
    with pytest.raises(UsageError, match="--order has no effect"):
        small.publishing.build_bundle(reports="signatures", order="similarity", system="x")


def test_every_declared_option_is_read(small, monkeypatch):
    """The slow test below also shows that each one changes the result."""
    pending = set()

    class AllRead(Exception):
        """Ends the query early, which saves most of the time."""

    def record(request, name):
        name_read = "rename" if name == "short_names" else name
        if name_read in pending and sys._getframe(1).f_globals["__name__"] not in ("dataclasses", Request.__module__):
            pending.remove(name_read)
            if not pending:
                raise AllRead
        return object.__getattribute__(request, name)

    monkeypatch.setattr(Request, "__getattribute__", record)
    unread = {}
    for report in REPORTS.values():
        with small.scope(Request(order="similarity")) as scope, suppress(AllRead):
            pending = set(report.options.names)
            report.query(scope)
        if pending:
            unread[report.name], pending = pending, set()
    assert unread == {}


AWARE, BLIND, PROCEDURAL = (f"{name} judge v1 (claude)" for name in ("aware", "blind", "procedural"))
AIRLINE = {"benchmark": "tau-bench", "suite": "airline"}
# On the bundled runs: a value for each option that differs from what the report does without it.
VALUES = {
    "labeller": AWARE,
    "taxonomy": "control-decisions",
    "level": "kind",
    "measure": "share",
    "among": "failed",
    "failure_mode": "wrong_write",
    "impact": "critical",
    "order": "similarity",
    "factor": "data_faithfulness",
    "strict_gate": True,
    "where_applicable": True,
    "unit": "run",
    "reference": BLIND,
    "interval_width": "0.3",
    "operations": "published-24",
    "corpus": "published-onet",
    "job_zone": "4",
    "family": "legal",
    "inventory": "wider",
    "benchmark": "APEX-SWE",
    "add": "New=teaching",
    "drop": "APEX-SWE",
    "keep": "tiers",
    "grouping": "clusters",
    "title": "Ours",
    "width": "9",
}
LLAMAS = ["Llama-3.1-8B-Instruct", "Llama-3.2-3B-Instruct"]
_LABELLERS, _SIDES = {"a": "rules", "b": BLIND}, dict(zip(("baseline", "candidate"), LLAMAS, strict=True))
PAIRS = dict.fromkeys(_LABELLERS, _LABELLERS) | dict.fromkeys(_SIDES, _SIDES)  # options that come in twos
# What a report needs in order to have rows.
BASES = {
    "attacks": {"benchmark": "agentdojo", "suite": "banking"},
    **{name: {"labeller": "rules"} for name in ("overview", "signatures", "timing")},  # some rules do not apply
    "corrected-signatures": {"reference": AWARE},
    "corrected-corrupt": {"reference": PROCEDURAL},
}
VALUES_FOR = {
    **{(name, "labeller"): {"labeller": ["rules", AWARE]} for name in ("agreement-matrix", "agreement-alpha")},
    **{(name, "corpus"): {"corpus": "published-salience"} for name in ("smallest-suite", "inventory")},
    **{(name, side): dict(zip("ab", LLAMAS, strict=True)) for name in ("compare", "flips") for side in "ab"},
    **{(name, "rename"): {"rename": {"gpt-4o": "Short"}} for name in ("compare", "flips")},
    **{("unmapped", side): {side: AWARE} for side in "ab"},
    **{("arft", option): {option: "claude-sonnet-5"} for option in ("model", "system")},
    **{
        (name, option): {option: "GPT-5"}
        for name in ("pae-signatures", "pae-gated", "pae-results")
        for option in ("model", "system")
    },
    **{(name, "labeller"): {"labeller": ["rules", BLIND]} for name in ("confusion", "divergence-by-system", "overlap")},
    ("aware-blind-drop", "labeller"): {"labeller": "poc-aware"},
    ("aware-blind-drop", "reference"): {"reference": "outcome-only"},
    ("arft", "level"): {"level": "stage"},
    ("corrected-signatures", "labeller"): {"labeller": "outcome-only"},
    ("corrected-signatures", "unit"): {"unit": "step"},
    ("corrected-corrupt", "labeller"): {"labeller": "benchmark"},
    ("behaviour", "benchmark"): {"benchmark": "tau-bench"},
}
_ONE_CORPUS = ("hierarchy", "task-map", "examples", "assignment", "coverage-families")
# The bundled data has no case in which these make a difference, so only the quick test covers them.
NO_BUNDLED_DATA = {
    *(("judge-failures", option) for option in ("labeller", "a", "b")),
    *((name, option) for name in _ONE_CORPUS for option in ("operations", "corpus")),
    ("smallest-suite", "job_zone"),
    *(("corrected-signatures", option) for option in ("interval_width", "rename")),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", REPORTS)
def test_every_declared_option_changes_the_rows_or_the_figure(bundled, name):
    """Captions do not count: one can describe an option that the numbers ignore."""
    report = REPORTS[name]
    on_runs = set(RUNS.names) <= set(report.options.names)
    base = (AIRLINE if on_runs else {}) | BASES.get(name, {})
    rows = bundled.report(name, **base)
    unused = []
    for option in report.options.names:
        if (on_runs and option in RUNS.names) or (name, option) in NO_BUNDLED_DATA:
            continue  # `Scope` applies the run options, once for all reports
        before, changed = base, VALUES_FOR.get((name, option)) or PAIRS.get(option) or {option: VALUES[option]}
        if needed := report.options.needs.get(option):
            before = base | {needed: VALUES[needed]}
        expected = rows if before is base else bundled.report(name, **before)
        if bundled.report(name, **before | changed).equals(expected):
            unused.append(option)
    if report.draw:
        request = Request.of(**base)
        result = bundled.result(name, request)
        values = VALUES | {"rename": dict.fromkeys(rows.get("system", []), "Short")}
        for option in (each for each in report.options.drawing if (name, each) not in NO_BUNDLED_DATA):
            changed = Request.of(**base | {option: values[option]})
            if report.canvas(result, changed).spec() == report.canvas(result, request).spec():
                unused.append(option)
    assert unused == []


def documented_options():
    """Report name -> flags, from the table in the reference."""
    section = PAGES[ROOT / "docs/reference.md"].split("### The options of each report")[1]
    found = {}
    for names, on_runs, flags, figure in re.findall(r"^\| (`.*?) \|(.*?)\|(.*?)\|(.*?)\|$", section, re.MULTILINE):
        rows = {*re.findall(r"`(--[a-z-]+)`", flags), *(map(flag, RUNS.names) if on_runs.strip() == "yes" else ())}
        found |= dict.fromkeys(re.findall(r"`([a-z-]+)`", names), (rows, figure.strip()))
    return found


def test_the_reference_lists_each_reports_options():
    def figure(report):
        if not report.draw:
            return "no"
        return "yes, `--rename`" if "rename" in report.options.drawing else "yes"

    declared = {name: (set(map(flag, report.options.names)), figure(report)) for name, report in REPORTS.items()}
    assert documented_options() == declared


def test_the_manuals_commands_use_only_options_that_their_report_takes():
    commands = re.findall(r"atlas (report|figure) ([a-z-]+) ([^`#|\n]*)", MANUAL.replace("\\\n", ""))
    assert len(commands) > 15
    for command, name, arguments in commands:
        given = [option for option in OPTION_NAMES if flag(option) in shlex.split(arguments)]
        REPORTS[name].options.check(name, given, figure=command == "figure")
