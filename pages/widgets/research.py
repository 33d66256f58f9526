from atlas_core.records import Run
from pages.widgets.data import View


def analysis(view: View, run: Run) -> None:
    """On a run's page."""
