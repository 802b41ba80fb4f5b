"""Simulation of combinational and sequential logic, and of real-valued nets."""
