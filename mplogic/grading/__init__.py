"""Grade hand-written nets against an answer key, with feedback for each."""
