"""The options that a report takes, and the groups of options that many reports share."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from atlas_core.errors import UsageError
from atlas_core.request import RUN_FILTERS, check_options, flag


@dataclass(frozen=True)
class Options:
    """Fields of `Request`."""

    names: tuple[str, ...] = ()  # these change the rows
    drawing: tuple[str, ...] = ("title", "width")  # these change only the figure
    needs: Mapping[str, str] = field(default_factory=dict)  # the key has an effect only together with the value
    overridden_by: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # the key has none beside any of these

    def plus(
        self,
        *names: str,
        needs: Mapping[str, str] | None = None,
        overridden_by: Mapping[str, tuple[str, ...]] | None = None,
    ) -> "Options":
        return replace(
            self,
            names=(*self.names, *names),
            needs={**self.needs, **(needs or {})},
            overridden_by={**self.overridden_by, **(overridden_by or {})},
        )

    def accepted(self, figure: bool) -> tuple[str, ...]:
        return (*self.names, *self.drawing) if figure else self.names

    def _conflict(self, name: str, given: Collection[str]) -> str | None:
        """Why an accepted option has no effect in this combination, or None if it has one."""
        if name in self.needs and self.needs[name] not in given:
            return f"without {flag(self.needs[name])}"
        return next((f"with {flag(other)}" for other in self.overridden_by.get(name, ()) if other in given), None)

    def used(self, given: Collection[str]) -> list[str]:
        """Those of the given options that have an effect on the report or its figure."""
        return [name for name in given if name in self.accepted(figure=True) and not self._conflict(name, given)]

    def check(self, report: str, given: Collection[str], figure: bool) -> None:
        """Raises UsageError for an option that would be ignored."""
        check_options(f"The {'figure' if figure else 'report'} {report}", given, self.accepted(figure))
        for name in given:
            if conflict := self._conflict(name, given):
                raise UsageError(f"{flag(name)} has no effect on {report} {conflict}. Leave it out.")


NO_OPTIONS = Options()
RUNS = Options((*RUN_FILTERS, "errors_as_failures", "pool_suites", "shared_tasks", "include_flawed", "own_runs"))
# With no success rate to show or to order systems by, errored runs only decide which tasks count as shared.
RUNS_WITHOUT_SUCCESS = RUNS.plus(needs={"errors_as_failures": "shared_tasks"})
_WITH_SHORT_NAMES = ("rename", "title", "width")
SYSTEMS = replace(RUNS, drawing=_WITH_SHORT_NAMES)  # for figures that name systems
PUBLISHED_MODELS = Options(("model", "system"), _WITH_SHORT_NAMES, overridden_by={"model": ("system",)})

LABELS = ("labeller", "taxonomy", "level", "among", "impact")
GATE = ("labeller", "factor", "strict_gate")
CORPUS = ("operations", "corpus")
WORK = (*CORPUS, "job_zone", "family")
SUITE = ("inventory", "benchmark", "add", "drop")
