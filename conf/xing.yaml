# The paper's XING study. Add --set source.path=FOLDER, the folder of JSON files.
dataset: xing
source:
  kind: xing
