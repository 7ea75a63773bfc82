"""What the methods and metrics share: their data types, seeds, scaling and optimiser."""
