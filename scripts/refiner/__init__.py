"""What the network for stacks learns from."""
