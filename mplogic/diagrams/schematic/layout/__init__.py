"""A layered (Sugiyama) layout on a grid of rows, with orthogonal wires.

A general graph layout gives each synapse its own curve, and their endings overlap. Here a signal is one hyperedge per
channel, and each synapse has its own row, so its weight, delay and ending cannot touch another's.
"""
