"""Formats of state machines: state tables, KISS2 and Boolean networks."""
