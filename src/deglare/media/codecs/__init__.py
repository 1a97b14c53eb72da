"""One module for each file format, with `read(path)` and `write(picture, path)`."""
