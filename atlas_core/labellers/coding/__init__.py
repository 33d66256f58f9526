"""What a coding agent's calls do: the commands that they run, the files that they edit, and how that went."""
