"""Cross-validation folds and fold-wise metrics for hundreds of millions of rows."""

from importlib.metadata import version

from sklearn.model_selection import LeaveOneOut, LeavePOut, TimeSeriesSplit

from .folds import Folds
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
