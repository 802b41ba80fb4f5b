"""The interactive HTML page, with its scripts and style sheet."""
