"""Tables, views and expectation suites, read with importlib.resources."""
