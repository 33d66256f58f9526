"""Search of transcripts."""
