"""Netlist and cell library formats of other logic synthesis tools, and the netlist builder that their readers share."""
