"""The button that downloads the bundled runs' transcripts."""

from collections.abc import Sequence

import streamlit as st

from atlas_core.reports.formats import markdown_text
from atlas_core.text import counted
from pages.widgets.messages import show_error
from pages.widgets.view import View


def offer_transcripts(view: View, files: Sequence[str], whole_sources: bool = True) -> bool:
    """`files` are the `source` of runs without a transcript. False where none of them can be fetched."""
    sources = view.atlas.browse.fetch_names(files)
    if not sources or view.atlas.read_only:
        return False
    names = sorted(set(sources.values()) if whole_sources else sources)
    with st.container(horizontal=True, vertical_alignment="center"):
        pressed = st.button("Download transcripts" if whole_sources else "Download the transcript")
        st.caption(
            f"The bundled runs come without their text. This gets {counted(len(names), 'pinned source')} "
            "from GitHub, and checks each run against its fingerprint."
        )
    if pressed:
        bar = st.progress(0.0)
        refused = []
        for n, name in enumerate(names):

            def advance(done: float, file: str, n: int = n) -> None:
                bar.progress((n + done) / len(names), markdown_text(file))

            if refused := view.atlas.fetch(name, progress=advance).refused:
                break
        if not refused:
            st.rerun()
        bar.empty()
        show_error(f"{refused[0][0]}: {refused[0][1]}.")
    return True
