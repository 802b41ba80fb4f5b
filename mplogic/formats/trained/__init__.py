"""Readers of trained networks, which fold real arithmetic into integer thresholds."""
