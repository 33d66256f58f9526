"""Interrupts the work that writes to the database, and checks that nothing is lost."""
