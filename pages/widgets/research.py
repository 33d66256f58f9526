"""A research run's report and its judges' analyses."""

from collections.abc import Iterator

import streamlit as st
from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from atlas_core.records import Run
from pages.widgets.markup import Html, safe, show, tag
from pages.widgets.view import View

# Only the structure is read. Links, images and HTML stay the characters that they were written with,
# and so do single asterisks, which are mostly products.
_PARSER = MarkdownIt("zero").enable(["heading", "list", "blockquote", "table", "fence", "backticks", "emphasis"])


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


def analysis(view: View, run: Run) -> None:
    """Shows the agent's report and each judge's analysis.md."""
    facts = run.research
    if facts and facts.report:
        with st.expander("The agent's report"):
            show(document(facts.report))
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
