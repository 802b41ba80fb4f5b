"""Find, list or count the inputs that meet a condition."""
