"""Cached reads. Every key holds the database and its revision, so an import shows on the next refresh."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeVar, cast

import streamlit as st

from atlas_core.api.atlas import Atlas
from atlas_core.reports.base import Result
from atlas_core.reports.registry import report_named
from atlas_core.request import OPTION_NAMES, Request

T = TypeVar("T")


@st.cache_data(max_entries=300, show_spinner=False)
def _cached(key: str, _compute: Callable[[], Any]) -> Any:
    return _compute()


@dataclass(frozen=True)
class View:
    """A database at one revision, and the options that the page's controls have chosen."""

    atlas: Atlas
    revision: str
    request: Request
    unchosen: tuple[str, ...] = ()  # the filters in `request` that the dashboard set, not the user

    def with_options(self, **options: Any) -> "View":
        return replace(self, request=Request.of(**self.request.changed() | options))

    def unfiltered(self) -> "View":
        return replace(self, request=Request(), unchosen=())

    def cached(self, what: object, compute: Callable[[], T]) -> T:
        """`what` must identify the value, given the database's revision and the view's options."""
        return cast(T, _cached(repr((self.atlas.path, self.revision, self.request, what)), compute))

    def query(self, method: Callable[..., T], *args: Any, **kwargs: Any) -> T:
        """Calls a method of `Atlas` with those of the view's options that it takes, and caches the result."""
        accepted = getattr(method, "options", OPTION_NAMES)
        options = {name: value for name, value in self.request.changed().items() if name in accepted}
        view = replace(self, request=Request(**options))
        return view.cached((method.__qualname__, args, kwargs), lambda: method(*args, **kwargs, **options))

    def lookup(self, method: Callable[..., T], *args: Any) -> T:
        """Like `query`, for a method that the view's options do not apply to."""
        return self.unfiltered().query(method, *args)

    def for_report(self, name: str) -> "View":
        """The view with only the options that this report uses."""
        return replace(self, request=report_named(name).narrow(self.request))

    def result(self, name: str) -> Result:
        view = self.for_report(name)
        return view.cached(("report", name), lambda: view.atlas.result(name, view.request))
