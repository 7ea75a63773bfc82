"""From candidates to models: split, sample, pre-process and train."""
