"""The callback through which long operations report their progress."""

from collections.abc import Callable

Progress = Callable[[float, str], None]  # the share done, and what is being worked on


def no_progress(done: float, name: str) -> None:
    """For callers that show none."""
