"""One module for each file format, with `read(path)` and `write(picture, path, dropped)`.

A format that can hold more than `Tags` also has `portable(picture)`, which gives the picture as another
format should get it, and the names of what stays behind.
"""
