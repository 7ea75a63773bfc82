"""The command line: its options, its output, and how a failure ends it."""
