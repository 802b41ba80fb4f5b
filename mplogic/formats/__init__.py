"""Readers and writers of file formats. `registry` maps each file extension to them."""
