# The New Haven fire department's promotion exams. Add --set source.path=ricci.csv.
dataset: ricci
source:
  kind: table
  occupation: Position
  score: Combine
  features: [Oral, Written]
  sensitive: [Race]
  values: {Race: {W: white, B: black, H: hispanic}}
