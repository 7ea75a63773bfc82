# What each kind of source changes in the general defaults. A configuration may override any of it.
xing:
  source:
    values: {gender: {mf: null}}
  splits: {test_share: 0.4}
  threshold: 0
  clip: false
  reference_group: female
bios:
  threshold: 0.4
  clip: false
  reference_group: female
