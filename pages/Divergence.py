import streamlit as st

from atlas_core.taxonomy import ARFT_TAXONOMY, DEFAULT_TAXONOMY
from atlas_core.text import counted
from pages.widgets import url
from pages.widgets.agreement import against_reference, all_labellers, undefined_reasons, with_interval
from pages.widgets.figure import figure
from pages.widgets.judged import unmapped_descriptions
from pages.widgets.layout import has_runs, page
from pages.widgets.links import link_here, run_link
from pages.widgets.lists import estimate, paged
from pages.widgets.markup import show, table, tag
from pages.widgets.view import View

SECTIONS = {"pair": "Two labellers", "reference": "Against a reference", "all": "All labellers"}
UNITS = {"": "Step, if possible", "step": "Step", "run": "Run"}


def choose_taxonomy(view: View) -> View:
    known, default = view.lookup(view.atlas.browse.taxonomies), view.query(view.atlas.browse.comparable_taxonomy)
    taxonomy = url.selectbox("Taxonomy", "taxonomy", list(known), default, width=170)
    groups = known[taxonomy].categories[0].groups
    levels = {"": "Category"} | {name: name.replace("_", " ").capitalize() for name in groups}
    level = url.selectbox("Roll up by", "level", levels, width=130) if groups else ""
    return view.with_options(taxonomy=taxonomy, level=level, unit=url.selectbox("Compare by", "unit", UNITS, width=160))


def choose_pair(view: View) -> View:
    used, pairs = (
        view.query(view.atlas.browse.labellers_in_use),
        view.query(view.atlas.browse.labeller_pairs),
    )
    names = list(used.labeller[used.taxonomy == view.request.taxonomy])
    a = url.selectbox("Labeller A", "a", names, pairs[0][0], width=250)
    partner = next((y if x == a else x for x, y in pairs if a in (x, y)), None)
    return view.with_options(
        a=a, b=url.selectbox("Labeller B", "b", [name for name in names if name != a], partner, width=250)
    )


def summary(view: View) -> None:
    for found in view.result("divergence").data.itertuples():
        flagged = [f" Neither flagged any {found.unit}."]
        if found.flagged_n:
            flagged = [
                f" Of the {counted(found.flagged_n, found.unit)} that either flagged, they differ on ",
                estimate(found.flagged_divergence, found.flagged_low, found.flagged_high),
            ]
        show(
            tag("strong", f"They differ on {found.differing:,} of {counted(found.n, found.unit)} ({found.origin})."),
            "That is ",
            estimate(found.divergence, found.low, found.high),
            f": they agree on {1 - found.divergence:.1%}, with kappa ",
            f"{with_interval(found.kappa, found.kappa_low, found.kappa_high)}.{undefined_reasons(found.note)}",
            *flagged,
            css="headline",
        )


def overlap(view: View) -> None:
    found, a, b = view.result("overlap").data, view.request.a, view.request.b
    both, only_a, only_b = (int(found[name].sum()) for name in ("both", "only_a", "only_b"))
    either = counted(both + only_a + only_b, "finding")
    show(
        tag("strong", f"They share {both:,} of {either} in {counted(found.n.max(), found.unit[0])}."),
        f"{only_a:,} were found only by {a}, and {only_b:,} only by {b}. Hits and partials both count.",
        css="headline",
    )
    figure(view, "overlap")


def clicked_answers(view: View) -> tuple[str, str] | None:
    """Heads the list, and returns the two answers of the matrix's cell that the URL names, if it has such a cell."""
    matrix = view.result("confusion").data
    names_a, names_b = (dict(zip(matrix[f"code_{side}"], matrix[f"name_{side}"], strict=True)) for side in "ab")
    a, b = url.first("answer_a"), url.first("answer_b")
    if not (a and b and a in names_a and b in names_b):
        st.subheader("Where they differ", anchor=False)
        return None
    st.subheader("What that cell counts", anchor=False)
    everything = link_here(view, "Show every difference", answer_a=None, answer_b=None, page=None)
    show(f"{view.request.a}: {names_a[a]}; {view.request.b}: {names_b[b]}. ", everything)
    return a, b


def category_names(view: View) -> dict[str, str]:
    matrix = view.result("confusion").data
    return {
        code: name for side in "ab" for code, name in zip(matrix[f"code_{side}"], matrix[f"name_{side}"], strict=True)
    }


def disagreements(view: View) -> None:
    a, b, answers = view.request.a, view.request.b, clicked_answers(view)
    found = paged("page", lambda limit, offset: view.query(view.atlas.browse.disagreements, limit, offset, answers))
    if found.empty:
        st.info("There is nothing to list.")
        return
    rows, names = [], category_names(view)
    for s in found.astype({"decision": object, "tool": object}).fillna({"decision": "", "tool": ""}).itertuples():
        link = run_link(view, f"Step {s.step}" if s.step else "Run", s.run_id, int(s.step), labeller=[a, b])
        answers_of = (names.get(code, code) for code in (s.a, s.b))
        rows.append([link, f"{s.benchmark} {s.suite}", s.system, s.task_id, s.decision, s.tool, *answers_of])
    show(table([counted(found.total[0], found.unit[0]), "Slice", "System", "Task", "Decision", "Tool", a, b], rows))


def two_labellers(view: View) -> None:
    if view.result("divergence-by-system").data.empty:
        st.info("No run here was checked by both of these labellers for the same category. Choose another pair.")
        return
    known = view.lookup(view.atlas.browse.labellers)
    labellers = [known[name] for name in (view.request.a, view.request.b)]
    show(*(tag("div", tag("b", each.name), ": ", each.description or each.kind) for each in labellers), css="quiet")
    if view.request.taxonomy == ARFT_TAXONOMY:  # a research run has many patterns, and the rest compares only one
        overlap(view)
        if not url.toggle("Also compare one pattern for each run, the first of its most severe", "most_severe"):
            return
    headline = st.container()
    figure(view, "divergence-by-system")
    with headline:  # after the figure, which need not wait for it
        summary(view)
    if cell := figure(view, "confusion", clickable=True):
        url.update({"answer_a": [cell["a"]], "answer_b": [cell["b"]], "page": []})
        st.rerun()
    st.caption("Click a cell to list its steps below.")
    disagreements(view)
    unmapped_descriptions(view)


with page("Divergence", "Whether labellers see the same failures, and which of them to trust.") as view:
    if has_runs(view):
        section = url.tabs("section", SECTIONS)
        controls = st.container(horizontal=True)
        with controls:
            view = choose_taxonomy(view)
        if not view.query(view.atlas.browse.comparable_labellers):
            st.info(
                "No run here was checked by two such labellers in this taxonomy. `rules` and `outcome-only` "
                f"both use `{DEFAULT_TAXONOMY}`, on runs that were imported with their transcripts."
            )
        elif section == "reference":
            against_reference(view)
        elif section == "all":
            all_labellers(view)
        else:
            with controls:
                view = choose_pair(view)
            two_labellers(view)
