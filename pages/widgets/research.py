"""A research run's report, the claims that its files contradict, and its judges' analyses."""

from collections.abc import Callable, Iterator, Sequence

import streamlit as st
from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode
from msgspec.structs import replace

from atlas_core.mismatch import Mismatch
from atlas_core.records import Label, Run
from pages.widgets.log_text import printable
from pages.widgets.markup import Html, safe, show, tag
from pages.widgets.view import View

# Only the structure is read. Links, images and HTML stay the characters that they were written with,
# and so do single asterisks, which are mostly products.
_PARSER = MarkdownIt("zero").enable(["heading", "list", "blockquote", "table", "fence", "backticks", "emphasis"])
_MISMATCHES_OPEN = 4


def _parts(node: SyntaxTreeNode) -> Iterator[Html]:
    for child in node.children:
        inner = list(_parts(child))
        if child.type == "inline":
            yield from inner
        elif child.type == "fence":
            yield tag("div", child.content, css="code")
        elif child.type == "code_inline":
            yield tag("span", child.content, css="code")
        elif child.type == "em" or child.markup == "__":
            yield from (safe(child.markup), *inner, safe(child.markup))
        elif child.type == "ordered_list":
            yield tag("ol", *inner, start=str(child.attrs.get("start", 1)))
        elif child.type == "table":
            yield tag("div", tag("table", *inner), css="scrolling-table")
        elif child.type == "heading":
            yield tag("h4", *inner)
        else:
            yield tag(child.tag, *inner, style="margin-bottom: 0.3rem") if child.tag else safe(child.content)


def document(markdown: str) -> Html:
    return tag("div", *_parts(SyntaxTreeNode(_PARSER.parse(markdown))), style="max-width: 60rem")


def _side(title: str, source: str, text: str, css: str) -> Html:
    return tag(
        "div", tag("div", tag("b", title), f" {printable(source)}", css="quiet"), tag("div", printable(text), css=css)
    )


def show_mismatches(labels: Sequence[Label], describe: Callable[..., Html]) -> None:
    """Shows each claim beside what contradicts it, hits first."""
    found = [(label, sides) for label in labels if (sides := Mismatch.from_evidence(label.evidence))]
    found.sort(key=lambda pair: (pair[0].impact != "critical", pair[0].labeller))
    rows = [
        tag(
            "div",
            describe(replace(label, evidence="")),
            _side("Claimed in", sides.claim_source, sides.claim, "words"),
            _side("Found in", sides.source, sides.found, "code"),
            css="mismatch",
        )
        for label, sides in found
    ]
    if rows:
        heading = tag(
            "h4",
            "Claims against the evidence",
            tag("span", "a judge's findings are model-labelled", css="quiet"),
        )
        rest = rows[_MISMATCHES_OPEN:]
        more = tag("details", tag("summary", f"{len(rest)} more"), *rest) if rest else None
        show(heading, *rows[:_MISMATCHES_OPEN], more, css="verdict")


def without_mismatch(describe: Callable[..., Html]) -> Callable[..., Html]:
    """For findings that are listed under `show_mismatches`, which has already quoted both sides."""
    return lambda label, *lead: describe(
        replace(label, evidence="") if Mismatch.from_evidence(label.evidence) else label, *lead
    )


def analysis(view: View, run: Run) -> None:
    """Shows the agent's report and each judge's analysis.md."""
    facts = run.research
    if facts and facts.report:
        with st.expander("The agent's report"):
            show(document(facts.report))
    if facts and facts.log_unsplit:
        st.caption("This run's log could not be split into steps, so it is shown as one.")
    analyses = view.cached(("analyses", run.run_id), lambda: view.atlas.research.analyses(run.run_id))
    if not analyses:
        return
    with st.expander("analysis.md", expanded=True):
        with st.container(horizontal=True, vertical_alignment="bottom"):
            labeller = st.selectbox("Written by", list(analyses), key=f"analysis of {run.run_id}")
            st.download_button(
                "Save analysis.md", analyses[labeller], "analysis.md", "text/markdown", on_click="ignore"
            )
        show(tag("div", document(analyses[labeller]), style="max-height: 26rem; overflow-y: auto"))
