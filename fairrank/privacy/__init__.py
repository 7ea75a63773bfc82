"""What may be said in open tables, logs and reports.

- `rule`: nothing open rests on fewer than five people.
- `rare_names`: a group's name is data too.
- `subtraction` and `studies`: a study's figures are exact, so those that would give a small one away are withheld.
- `noise`, `audits` and `monitoring`: audits and scoring runs recur, so their open figures carry noise.
- `audit_rows` and `noisy_ratios`: which rows an audit lists, and the noise in them.

docs/privacy.md says what the rules protect, and what they do not.
"""
