"""Word-level arithmetic: detect the sums that a gate network computes, and resynthesize them."""
