"""Shared infrastructure: errors, message formatting, limits, deadlines, progress reporting and file access."""
