"""The study's seven jobs. `order.py` runs them."""
