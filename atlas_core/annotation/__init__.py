"""Labels that come after the import: from judges, reviewers, spreadsheets and searches."""
