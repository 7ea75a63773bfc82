"""The search for a fairer scorecard within a budget of accuracy."""
