"""Each report is defined once here, and used by the pages, the command line and the Python API."""
