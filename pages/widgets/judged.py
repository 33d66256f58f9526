from atlas_core.records import Run
from pages.widgets.data import View


def unmapped_descriptions(view: View) -> None:
    """On the Divergence page, for the pair in the request."""


def judge_replies(view: View, run: Run) -> None:
    """On a run's page."""
