"""Online ratings of learners and items."""

from steelyard.ratings.elo import EloRatings, rate_log
from steelyard.ratings.evidence import Normal, ResponseLog
from steelyard.ratings.fitting import PracticeLog, fit_constants
from steelyard.ratings.items import Ratings
from steelyard.ratings.learner import Learner
from steelyard.ratings.learning import Constants, Task
from steelyard.ratings.live import LiveRatings
from steelyard.ratings.practice import Policy, Pool
from steelyard.ratings.scale import Population
from steelyard.ratings.trials import PromotionRule, rank_pretest_items

__all__ = [
    "Constants",
    "EloRatings",
    "Learner",
    "LiveRatings",
    "Normal",
    "Policy",
    "Pool",
    "Population",
    "PracticeLog",
    "PromotionRule",
    "Ratings",
    "ResponseLog",
    "Task",
    "fit_constants",
    "rank_pretest_items",
    "rate_log",
]
