"""Cutting work into tiles with halos, as dask graphs, and running those."""
