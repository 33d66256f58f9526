"""How fast imports and pages are, measured as a user meets them: whole processes, and a real browser."""
