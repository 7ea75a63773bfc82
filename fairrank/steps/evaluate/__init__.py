"""From models to a recommendation: rank the held-out people, measure, and compare the methods."""
