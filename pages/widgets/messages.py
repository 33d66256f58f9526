"""The library's messages name flags and commands. On a page they name the controls that do the same."""

import re

import streamlit as st

from atlas_core.reports.formats import markdown_text

# Each flag's control, by its label.
CONTROLS = {
    "model": "Model",
    "agent": "Agent",
    "benchmark": "Benchmark",
    "suite": "Suite",
    "collection": "Collection",
    "encoding": "Encoding",
    "threshold": "Least score that is a success",
    "score": "Score that decides",
    "layout": "Layout of the paths",
    "constant": "Constants",
    "value": "Values",
    "split": "Columns to split",
    "wide": "A column for each labeller or model",
    "sheet": "Sheet of a workbook",
    "decimal": "Decimal mark, if in doubt",
    "overwrite-outcomes": "Apply results that contradict stored ones",
    "person": "Labellers who are people",
    "new-taxonomy": "Make a taxonomy of its codes, named",
    "create-runs": "Create the runs that are not stored",
    "errors-as-failures": "Count errored runs as failures",
    "system": "Systems, in order",
    "labeller": "Labeller",
    "a": "Labeller A",
    "b": "Labeller B",
    "reference": "Reference",
    "strict-gate": "PAE's strict gate",
    "unit": "Compare by",
    "interval-width": "Wanted width of interval",
    "baseline": "Baseline",
    "candidate": "Candidate",
    "family": "Occupation family",
    "job-zone": "Job zone",
    "add": "Add from another inventory",
    "replace": "Drop the rows that the file lacks",
    "judge-url": "Endpoint",
    "judge-model": "Model that judges",
    "context": "Context, in tokens",
    "reply-tokens": "Longest reply, in tokens",
    "reasoning-effort": "Reasoning effort",
    "extra-body": "Further fields of each request",
    "timeout": "Time-out, in seconds",
    "retry-failed": "Ask again where a reply was not valid",
}
_REWORDED = {
    r"put any key in ATLAS_JUDGE_KEY": "put any key under “Key”",
    r"--column (\w+)=COLUMN": r"the list “\1”",
    r"--column\b": "the lists of columns",
    r"as with --score (\S+?)(?=\.?$)": r"such as \1 under “Score that decides”",
    r"--db\b": "`atlas dashboard --db FILE`",
    r"`atlas fetch`": "“Download transcripts” on the Runs page",
    r"`atlas taxonomy FILE`": "“Taxonomies and procedures” on the Data page",
    r"see `source_rate` in `atlas report outcomes`": "the Overview shows each beside ours",
    r"`atlas (?:report outcomes|names)`": "“Names” on the Data page",
}
# A flag, and a value that goes into its control: a FIELD=VALUE pair, quoted or not, or a placeholder.
_FLAG = re.compile(r"(?<![^\s(])--([a-z][a-z-]*)\b(?: ('[^'=]*=[^']*'|[\w:]+=\w+)| NAME\b)?")


def _control(flag: re.Match[str]) -> str:
    if (label := CONTROLS.get(flag[1])) is None:
        return flag[0]
    return f"{flag[2]} under “{label}”" if flag[2] else f"“{label}”"


def for_page(message: object) -> str:
    text = str(message)
    for pattern, words in _REWORDED.items():
        text = re.sub(rf"(?<![^\s(]){pattern}", words, text)
    # Between backticks is a whole command, for what no control does.
    return "`".join(part if n % 2 else _FLAG.sub(_control, part) for n, part in enumerate(text.split("`")))


def show_error(message: object) -> None:
    st.error(markdown_text(for_page(message)))
