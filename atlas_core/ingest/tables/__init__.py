"""Tables of results and labels."""
