import streamlit as st

from pages.widgets import data_library, url
from pages.widgets.data_import import import_files
from pages.widgets.layout import page

SECTIONS = {
    "import": ("Import", import_files),
    "collections": ("Collections", data_library.collections),
    "names": ("Names", data_library.names),
    "definitions": ("Taxonomies and procedures", data_library.definitions),
    "download": ("Download", data_library.downloads),
}

with page("Data", "Bring your runs in, look after them, and take them out again.", filters=False) as view:
    offered = {name: words for name, (words, _) in SECTIONS.items()}
    if view.atlas.read_only:
        st.caption("This dashboard only reads, so nothing can be imported, renamed or removed here.")
        del offered["import"]
    section = url.tabs("section", offered)
    data_library.show_last_message()
    SECTIONS[section][1](view)
