"""A minimal net for every function of four inputs: `enumeration.py` writes the tables that `lookup.py` reads."""
