"""What the networks of deconvolution learn from."""
