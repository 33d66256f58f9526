"""Where the results in a research run's report came from."""
