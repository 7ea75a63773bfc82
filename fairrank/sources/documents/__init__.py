"""Résumés and other files that belong to one applicant each."""
