"""Research agents' logs that no other importer reads."""
