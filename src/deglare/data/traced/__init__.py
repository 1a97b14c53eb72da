"""Still lifes, path-traced under environment maps."""
