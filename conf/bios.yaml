# The paper's BIOS study. Add --set source.path=FILES and --set source.vectors=WORD2VEC_FILE.
dataset: bios
source:
  kind: bios
  # Used only where the vectors lack the title itself.
  title_aliases: {dj: disc_jockey, dietitian: nutritionist}
