"""Fairer ranking of job applicants on Spark and Delta."""
