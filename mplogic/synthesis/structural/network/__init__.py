"""The threshold network that the passes rewrite, with its transactions, cost model, levels and conversions."""
