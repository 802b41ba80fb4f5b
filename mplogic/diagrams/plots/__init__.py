"""Plots: decision boundaries of units and nets, learning curves and Pareto fronts."""
