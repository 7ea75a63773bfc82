"""What really happened: the funnel, impact ratios over time, and the later outcomes of stored ranks."""
