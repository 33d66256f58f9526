"""The tables of the coverage audit: what ships, the corpora that users build, and their edits."""
