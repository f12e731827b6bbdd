"""Cross-validation folds and fold-wise metrics for hundreds of millions of rows."""

from importlib.metadata import version

from sklearn.model_selection import LeaveOneOut, LeavePOut, TimeSeriesSplit

from .balance import Balance
from .fitting.cross_validation import cross_val_predict, cross_val_score, cross_validate
from .fitting.out_of_fold import out_of_fold
from .fitting.results import OutOfFold
from .fitting.search import GridSearchCV, RandomizedSearchCV
from .folds import Folds
from .scoring.curve_results import Curves
from .scoring.curves import curves
from .scoring.leaderboard import Leaderboard, leaderboard
from .scoring.results import Scores
from .scoring.scores import fold_scores
from .scoring.segment_intervals import SegmentIntervals
from .scoring.segment_scores import SegmentScores
from .scoring.thresholds import BestThreshold, Calibration
from .scoring.uncertainty import Comparison, Interval, compare, interval
from .splitters.groups import BalancedGroupKFold, GroupKFold, StratifiedGroupKFold
from .splitters.hashed import HashKFold
from .splitters.hold_out import train_test_split, train_val_test_split
from .splitters.kfold import KFold, StratifiedKFold
from .splitters.leave_out import LeaveOneGroupOut, LeavePGroupsOut, PredefinedSplit
from .splitters.multilabel import MultilabelStratifiedKFold
from .splitters.quantile import QuantileKFold
from .splitters.repeated import Repeated, RepeatedKFold, RepeatedStratifiedKFold
from .splitters.shuffle_split import GroupShuffleSplit, ShuffleSplit, StratifiedShuffleSplit
from .splitters.strata import strata
from .splitters.time_series import GroupTimeSeriesSplit

__version__ = version("foldwise")

__all__ = [
    "Balance",
    "BalancedGroupKFold",
    "BestThreshold",
    "Calibration",
    "Comparison",
    "Curves",
    "Folds",
    "GridSearchCV",
    "GroupKFold",
    "GroupShuffleSplit",
    "GroupTimeSeriesSplit",
    "HashKFold",
    "Interval",
    "KFold",
    "Leaderboard",
    "LeaveOneGroupOut",
    "LeaveOneOut",
    "LeavePGroupsOut",
    "LeavePOut",
    "MultilabelStratifiedKFold",
    "OutOfFold",
    "PredefinedSplit",
    "QuantileKFold",
    "RandomizedSearchCV",
    "Repeated",
    "RepeatedKFold",
    "RepeatedStratifiedKFold",
    "Scores",
    "SegmentIntervals",
    "SegmentScores",
    "ShuffleSplit",
    "StratifiedGroupKFold",
    "StratifiedKFold",
    "StratifiedShuffleSplit",
    "TimeSeriesSplit",
    "compare",
    "cross_val_predict",
    "cross_val_score",
    "cross_validate",
    "curves",
    "fold_scores",
    "interval",
    "leaderboard",
    "out_of_fold",
    "strata",
    "train_test_split",
    "train_val_test_split",
]
