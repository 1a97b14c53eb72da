"""The page and the HTTP API of `deglare serve`."""
