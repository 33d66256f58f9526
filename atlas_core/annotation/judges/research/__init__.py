"""The judge that opens the files of a research run, and the one that reads only its transcript."""
