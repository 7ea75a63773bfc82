"""From raw rows to candidates: join, parse, validate, and screen the features."""
