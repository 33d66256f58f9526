"""Reading and using a page that `open_page` ran."""

import html
import re
from urllib.parse import parse_qs

import pyarrow as pa

# Words that each page shows on the bundled runs. "" is the Overview.
FIRST_WORDS = {
    "": "Success, and the failures behind it",
    "Failure_signatures": "Control decisions",
    "Corrupt_success": "Successes with a breach",
    "Divergence": "Confusion matrix",
    "Coverage": "Share of salience",
    "Compare": "Tasks that flipped",
    "Runs": "950 runs",
    "Search": "Word or phrase",
    "Review": "Your name",
    "Discover": "Have a model group",
    "Judge": "Model that judges",
    "Ask": "Yes-or-no question",
    "Publish": "Bundle",
    "Data": "Drop log files",
}


def page_html(app):
    return "\n".join(element.proto.body for element in app.get("html"))


def page_text(app):
    """The words of every element, those in charts included."""
    texts = [
        re.sub("<[^>]*>", "", value) if node.type == "html" else value
        for node in app.main
        if node.proto is not None
        for _, value in node.proto.ListFields()
        if isinstance(value, str)
    ]
    for chart in app.get("vega_lite_chart"):
        texts += [str(pa.ipc.open_stream(each.data.data).read_all().to_pydict()) for each in chart.proto.datasets]
    return html.unescape("\n".join(texts))


def link_query(app, words):
    """The query of the first link with these words."""
    return parse_qs(html.unescape(re.search(rf'href="\w+\?([^"]+)">{words}<', page_html(app))[1]))


def press(app, label):
    next(button for button in app.button if button.label == label).click().run()
    assert [shown.value for shown in (*app.exception, *app.error)] == []
