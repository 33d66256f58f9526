"""How an import's cost grows with its input, and what happens past each limit."""
