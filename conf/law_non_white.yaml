# Law school admissions, by region, in two groups. Add --set source.path=law_data.csv.
dataset: law
source:
  kind: table
  occupation: region_first
  score: ZFYA
  features: [LSAT, UGPA]
  sensitive: [race]
  values:
    race: {Amerindian: non-white, Asian: non-white, Black: non-white, Hispanic: non-white,
           Mexican: non-white, Other: non-white, Puertorican: non-white}
protected: {race: [non-white]}
