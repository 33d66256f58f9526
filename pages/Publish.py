"""The bundle for a paper, and the figures that were saved by name."""

import streamlit as st

from atlas_core.api.publishing import SavedFigure
from atlas_core.errors import UsageError
from atlas_core.reports.formats import markdown_text
from atlas_core.text import counted
from pages.widgets import url
from pages.widgets.confirm import agreed
from pages.widgets.figure import chart_spec, db_flag, draw, file_buttons, send_files
from pages.widgets.layout import has_runs, page
from pages.widgets.messages import for_page
from pages.widgets.view import View


def bundle(view: View) -> None:
    st.markdown(
        "For the runs that the sidebar selects: each figure with its data and caption, LaTeX tables, a methods "
        "paragraph, BibTeX, checksums, and one HTML report for co-authors. The saved figures come too."
    )
    view = view.with_options(rename=url.read("rename"))
    runs_only = not url.toggle("Add the published figures, and those on coverage", "reference")
    key = (view.atlas.path, view.revision, view.request, runs_only)
    if st.button("Make the bundle", type="primary", help="It takes some seconds for each suite and condition."):
        bar = st.progress(0.0)

        def progress(done: float, name: str) -> None:
            bar.progress(done, markdown_text(name))

        built = view.atlas.publishing.build_bundle(runs_only=runs_only, progress=progress, **view.request.changed())
        bar.empty()
        st.session_state["bundle"] = (key, built, built.zipped())
    if (previous := st.session_state.get("bundle")) and previous[0] == key:
        _, built, zipped = previous
        with st.container(horizontal=True, vertical_alignment="center"):
            st.download_button("Bundle (ZIP)", zipped, "bundle.zip", "application/zip", on_click="ignore")
            st.download_button(
                "Report (HTML)", built.files["report.html"], "report.html", "text/html", on_click="ignore"
            )
            st.caption(f"{counted(built.figures, 'figure')}, {len(zipped) / 1e6:.1f} MB")
        with st.expander("Methods paragraph"):
            st.text(built.files["methods.txt"].decode())
        for note in built.notes:
            st.caption(markdown_text(for_page(note)))
    flags = f"--runs-only {view.request.flags()}" if runs_only else view.request.flags()
    st.code(f"atlas bundle -o bundle {flags} {db_flag(view)}", language=None, wrap_lines=True)


def saved_figure(view: View, saved: SavedFigure) -> None:
    view = view.unfiltered().with_options(**saved.request.changed())
    st.text(saved.command)
    for warning in view.atlas.publishing.warnings(saved.name):
        st.warning(markdown_text(warning))
    try:
        draw(chart_spec(view, saved.report), "saved", clickable=False)
        file_buttons(saved.report)
        send_files(view, saved.report, saved.stem)
    except UsageError as error:
        st.warning(markdown_text(for_page(f"It cannot be drawn now: {error}")))
    pressed = not view.atlas.read_only and st.button("Remove this saved figure")
    if agreed(("saved figure", saved.name), pressed, saved.removal, "Remove it"):
        view.atlas.publishing.forget(saved.name)
        st.rerun()


def saved_figures(view: View) -> None:
    saved = {each.name: each for each in view.atlas.publishing.saved_figures()}
    if view.atlas.read_only:
        st.caption("This database is open read-only, so figures can be downloaded but not saved or removed.")
    if not saved:
        how = "" if view.atlas.read_only else " Give one a name under its Export button, on any page."
        st.info(f"No figure is saved yet.{how}")
        return
    st.markdown("Each keeps its own filters, and is drawn from today's runs. `atlas figures -o DIR` writes them all.")
    st.dataframe(view.atlas.publishing.saved(), hide_index=True)
    saved_figure(view, saved[url.selectbox("Show", "figure", list(saved))])


with page("Publish", "Figures, tables and methods for a paper, made again from the runs whenever you ask.") as view:
    st.subheader("Bundle", anchor=False)
    if has_runs(view):
        bundle(view)
    st.subheader("Saved figures", anchor=False)
    saved_figures(view)
