from pages.widgets.data import View


def corrected_signatures(view: View) -> None:
    """Under the heatmap, for its labeller and taxonomy."""


def corrected_corruption(view: View) -> None:
    """Under the gated figure, for its labellers and factors."""
