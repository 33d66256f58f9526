"""Collections and the names of systems."""
