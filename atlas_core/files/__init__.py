"""Folders, archives, text, JSON and spreadsheets. Nothing here knows a log format."""
