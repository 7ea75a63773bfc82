"""Pre-processors change what the ranker learns from."""

from fairrank.preprocessors.base import Preprocessor
from fairrank.preprocessors.cif_rank import CifRank
from fairrank.preprocessors.ifair import IFair
from fairrank.preprocessors.lfr import Lfr
from fairrank.preprocessors.quantile_repair import QuantileRepair

PREPROCESSORS: dict[str, type[Preprocessor]] = {
    "cif_rank": CifRank,
    "lfr": Lfr,
    "ifair": IFair,
    "quantile_repair": QuantileRepair,
}
