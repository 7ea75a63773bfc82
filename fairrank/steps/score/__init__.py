"""Ranks new people by a finished study, with reasons and drift."""
