"""The paper's network, and the two rankers that add a fairness term to it."""
