from atlas_core.reports.base import Report

REPORTS: tuple[Report, ...] = ()
