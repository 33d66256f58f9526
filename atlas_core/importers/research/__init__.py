"""A research run that is a plain folder: a report, the code and results behind it, and perhaps a log."""
