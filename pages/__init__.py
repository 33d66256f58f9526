"""The dashboard's pages. Streamlit runs each file here as a script."""

import gc

# By default a fifth of the first page's time goes to looking for cycles. Streamlit collects them after each run.
gc.set_threshold(100_000)
