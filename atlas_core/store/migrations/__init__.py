"""The steps from each released database format to the next."""
