"""Compiling many sources under many configurations and seeds, on local processes or a Dask cluster."""
