"""The Coverage page's sections on what a suite covers and misses, and on how that is worked out."""

import streamlit as st

from pages.widgets import url
from pages.widgets.coverage_filters import choose_suite
from pages.widgets.figure import figure
from pages.widgets.markup import show, table, tag
from pages.widgets.view import View


def attribution(view: View) -> None:
    show(view.query(view.atlas.coverage.corpus)["attribution"], css="quiet")


def _headline(text: str) -> None:
    show(tag("strong", text), css="headline")


def covered(view: View) -> None:
    view = choose_suite(view)
    _headline(view.query(view.atlas.coverage.headline))
    st.caption(
        "An operation is a kind of work, and a unit is a scored part of a benchmark. "
        "Salience weighs a job's tasks by how much they matter to it: see Method."
    )
    figure(view, "coverage")
    if len(view.query(view.atlas.coverage.families)) > 1:
        figure(view, "coverage-families")
    attribution(view)


def gaps(view: View) -> None:
    view = choose_suite(view)
    names = {name: key for key, name in view.query(view.atlas.coverage.operations).names.items()}
    supposed = url.multiselect(
        "Suppose a new benchmark that tests", "suppose", list(names), placeholder="Choose operations"
    )
    if supposed:
        view = view.with_options(add=(*view.request.add, f"New benchmark={';'.join(names[name] for name in supposed)}"))
    ranked = view.result("gaps").data
    closed = view.result("what-if").data.query("tier_before == 'missing' and tier != 'missing'").name
    advice = "Every operation of this work has two units or more."
    if len(ranked):
        advice = f"Build next for: {ranked.name.iloc[0]}."
    _headline(f"Newly tested: {', '.join(closed)}. {advice}" if len(closed) else advice)
    figure(view, "what-if")
    st.caption("Add, drop or filter benchmarks in the sidebar. Nothing here is stored: to keep one, use Inventory.")
    figure(view, "gaps")
    keeps = {"operations": "Every tested operation tested", "tiers": "Every operation in its tier"}
    figure(
        view.with_options(keep=url.selectbox("The smallest suite that keeps", "keep", keeps, width=300)),
        "smallest-suite",
    )
    attribution(view)


def method(view: View) -> None:
    st.markdown(
        "A task's **salience** is its importance × its relevance / 100, halved unless it is core to the job. "
        "O\\*NET links tasks to work activities, and a model gave each activity one operation or none. A task with "
        "several activities is split equally. The published assignment is not available, so this one is the "
        "project's own, and was not tuned to the published counts."
    )
    built = view.result("corpora").data.query("operation_set == 'final-18' and not corpus.str.startswith('published')")
    with st.sidebar:
        view = view.with_options(corpus=url.selectbox("Corpus of work", "corpus", list(built.corpus)))
    figure(view, "assignment")
    agreement = view.result("assignment-agreement")
    rows = [
        (r.measure.capitalize(), f"{r.value:.3f}", f"{r.low:.3f}–{r.high:.3f}", r.n)
        for r in agreement.data.itertuples()
    ]
    show(tag("h4", agreement.title), tag("p", agreement.subtitle), table(["Measure", "Value", "Interval", "n"], rows))
    definitions = view.query(view.atlas.coverage.operations).table[["name", "definition"]].fillna("")
    show(tag("h4", "The operations"), table(["Operation", "Definition"], definitions.itertuples(index=False)))
    st.markdown("To use another release, ESCO, or your own operations: `atlas coverage build --help`.")
    attribution(view)
