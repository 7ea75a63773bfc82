"""A sum of points that a person can read, and how it is fitted."""
