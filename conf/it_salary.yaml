# A salary survey as people typed it, with pay standing in for a judgement. Add --set source.path=FILE.
dataset: it_salary
source:
  kind: table
  occupation: Position
  score: Yearly_brutto_salary_EUR
  features: [Total_years_of_experience, Years_of_experience_in_Germany, Seniority_level, City, Company size]
  sensitive: [Gender]
