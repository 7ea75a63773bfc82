# Law school admissions, by region and by sex × race. Add --set source.path=law_data.csv.
dataset: law
source:
  kind: table
  occupation: region_first
  score: ZFYA
  features: [LSAT, UGPA]
  sensitive: [sex, race]
  values: {sex: {1: female, 2: male}}
protected: {race: [Amerindian, Asian, Black, Hispanic, Mexican, Other, Puertorican]}
