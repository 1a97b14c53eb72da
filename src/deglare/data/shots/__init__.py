"""Training pairs from what users can shoot: light stacks, and polarised pairs."""
