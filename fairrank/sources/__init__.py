"""Each kind of input, read into the same rows."""
