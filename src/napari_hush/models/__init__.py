"""Trained models and the file format that holds them."""
