"""Every report, by name."""

from atlas_core.errors import UsageError
from atlas_core.reports import (
    agreement,
    comparison,
    corrected,
    coverage,
    failure_modes,
    failures,
    gamed,
    integrity,
    judged,
    performance,
)
from atlas_core.reports.base import Report

REPORTS: dict[str, Report] = {
    report.name: report
    for module in (
        *(performance, failure_modes, failures, integrity, gamed),
        *(judged, agreement, corrected, comparison, coverage),
    )
    for report in module.REPORTS
}


def report_named(name: str) -> Report:
    if name not in REPORTS:
        choices = "\n".join(f"  {report.name:22} {report.summary}" for report in REPORTS.values())
        raise UsageError(f"There is no report {name!r}. Choose from:\n{choices}")
    return REPORTS[name]
