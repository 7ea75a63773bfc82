"""The command line, and one thin module a job."""
