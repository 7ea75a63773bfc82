"""Ranked pools for a recruiter. `of_match` and `of_run` make the `content`, and `files` writes it."""
