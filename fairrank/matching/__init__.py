"""What a job asks for, and what in an application shows it. docs/matching.md states the rules."""
