"""Each kind of input, read into the same rows: candidate_id, source_file, row_number, cells and problem."""
