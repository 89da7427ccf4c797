"""What the network behind deconvolution learns from."""
