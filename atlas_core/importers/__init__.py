"""One module for each log format. `registry.py` lists them."""
