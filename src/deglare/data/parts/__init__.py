"""A path-traced data set of industrial parts, after Xu et al."""
