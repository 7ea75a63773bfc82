"""Shipped configurations and Spark settings, read with importlib.resources."""
