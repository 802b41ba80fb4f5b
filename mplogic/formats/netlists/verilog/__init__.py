"""Verilog: a reader for the structural subset, a Yosys front end for behavioural code, and writers."""
