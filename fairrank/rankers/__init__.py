"""Rankers learn an order from training rows, and score new people from their features."""

from fairrank.rankers.auto.ranker import Auto
from fairrank.rankers.base import Ranker
from fairrank.rankers.given import Given
from fairrank.rankers.match import Match
from fairrank.rankers.ranknet.exposure import ExposureRankNet
from fairrank.rankers.ranknet.offset import GroupOffset
from fairrank.rankers.ranknet.ranker import RankNet
from fairrank.rankers.scorecard.ranker import Scorecard
from fairrank.rankers.shuffle import Shuffle

RANKERS: dict[str, type[Ranker]] = {
    "ranknet": RankNet,
    "scorecard": Scorecard,
    "exposure": ExposureRankNet,
    "offset": GroupOffset,
    "auto": Auto,
    "random": Shuffle,
    "given": Given,
    "match": Match,
}
