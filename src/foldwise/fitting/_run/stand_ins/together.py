"""Candidates of one kind on every split of a batch, which are predicted and scored together."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ...._blocks.computed_table import ComputedTable
from ...._caching import cached
from ...._metrics.table import METRICS
from ...._statistics.baselines import AgainstMedians
from ...._statistics.class_pairs import PairAreas
from ...._statistics.data import ScoringData
from ...._statistics.executor import execute
from ...._statistics.grouping import Grouping
from ...._statistics.medians import MiddleValues
from ...._statistics.options import Options
from ...._statistics.ranks import CheckedRanks, ClassRanks
from ...._statistics.scatter_forms import Form
from ...._typing import Array
from ..._outputs import DECISIONS, PREDICTIONS
from ..cuts import Side
from .batches import unions
from .fits import Fit
from .passes import Pass, ScoredRows
from .predictors import Predictor
from .recipes import Source
from .squared_errors import needs_no_predictions, scores_from_scatter
from .summaries import Summaries, sklearn_on_threads

# The room for outputs that must be held: this share of X, or at least so many bytes.
_SHARE_OF_X, _LEAST_BYTES = 1 / 16, 1 << 23
_NEED_EVERY_ROW = (CheckedRanks, ClassRanks, PairAreas, MiddleValues, AgainstMedians)


@dataclass(frozen=True)
class FittedTogether:
    """`fits` are by split and then by candidate. `weights` are those that the table holds."""

    summaries: Summaries
    fits: list[list[Fit]]
    weights: Any

    @property
    def example(self) -> Any:
        """A last step like theirs, not fitted."""
        return self.fits[0][0].recipe.example

    @property
    def is_on_dask(self) -> bool:
        return self.summaries.executor.table.distributed

    @cached
    def predictor(self) -> Predictor:
        target = self.summaries.target
        seen = None if target.classes is None else self.summaries.counts[Side.TRAIN] > 0
        return Predictor.of(self.fits, target.n_outputs, seen)

    def predicting(
        self, side: Side, splits: slice = slice(None), candidates: slice = slice(None)
    ) -> Pass:
        takes, front = self.summaries.batch.takes[side][splits], self.fits[0][0].recipe.front
        return Pass(self.predictor.only(splits, candidates), takes, front.transform)

    def few_at_a_time(self, n_rows: int) -> Iterator[slice]:
        """The candidates, in turns whose outputs for `n_rows` rows can be held."""
        predictor = self.predictor
        bytes_of_X = 8 * self.summaries.executor.table.n * predictor.terms.slopes.shape[-1]
        room = max(bytes_of_X * _SHARE_OF_X, _LEAST_BYTES)
        size = max(int(room / (8 * n_rows * predictor.n_lines)), 1)
        return (slice(start, start + size) for start in range(0, predictor.n_candidates, size))

    def scores(
        self, methods: Mapping[str, str], side: Side, options: Options, *, is_weighted: bool
    ) -> dict[str, Array]:
        """Metrics of our table, by candidate and split. `methods` has the one that each reads.

        Classes count as 0, 1, ... here, in `options` too.
        """
        scores = self._without_predictions(methods, side, is_weighted)
        if not (left := {name: methods[name] for name in methods if name not in scores}):
            return scores
        turns = [slice(None)]
        is_held = not self.is_on_dask and any(
            isinstance(METRICS[name].statistic, _NEED_EVERY_ROW) for name in left
        )
        if is_held:
            turns = list(self.few_at_a_time(self.summaries.counts[side].sum()))
        metrics = [METRICS[name] for name in left]
        statistics = [metric.statistic for metric in metrics]

        def of_turn(candidates: slice) -> list[Array]:
            data = self._to_score(left, side, candidates, options, is_weighted, is_held)
            results = execute(data, lambda executor: executor.compute(statistics))
            return [
                each.values(result, options) for each, result in zip(metrics, results, strict=True)
            ]

        with sklearn_on_threads():
            by_metric: Array = np.concatenate(list(map(of_turn, turns)), axis=1)
        return scores | dict(
            zip(left, by_metric.reshape(len(left), -1, len(self.fits)), strict=True)
        )

    def _without_predictions(
        self, metrics: Mapping[str, str], side: Side, is_weighted: bool
    ) -> dict[str, Array]:
        summary = self.summaries.by_source.get(Source(self.fits[0][0].recipe.front, is_weighted))
        possible = list(filter(needs_no_predictions, metrics))
        if not possible or summary is None or summary.form is Form.DIAGONAL:
            return {}
        with sklearn_on_threads():
            of_splits = unions(summary, self.summaries.batch.takes[side])
            return scores_from_scatter(possible, of_splits, self.predictor)

    def _to_score(
        self,
        methods: Mapping[str, str],
        side: Side,
        candidates: slice,
        options: Options,
        is_weighted: bool,
        is_held: bool,
    ) -> ScoringData:
        executor, classes = self.summaries.executor, self.summaries.target.classes
        predicting = self.predicting(side, candidates=candidates)
        by_role = {METRICS[name].role: method for name, method in methods.items()}
        sizes = np.tile(self.summaries.counts[side].sum(axis=1), predicting.predictor.n_candidates)
        roles = ["y_true", *by_role, *["sample_weight"] * is_weighted]
        n_classes = self.predictor.n_classes
        table = ComputedTable(
            executor.table,
            executor.bind(partial(ScoredRows, predicting, by_role, classes, is_weighted)),
            int(sizes.sum()),
            ["folds", *roles],
            findings={"y_score": n_classes if n_classes > 2 else 1},
        )
        return ScoringData(
            table.materialised() if is_held else table,
            Grouping.by_codes("folds", sizes),
            {role: role for role in roles},
            options,
            {METRICS[name].statistic.reads for name in methods},
            coded_classes=np.arange(n_classes) if n_classes else None,
        )

    def as_sklearns(self, method: str, output: Array, split: int, candidate: int) -> Array:
        """One model's output, by row and line, in the shape that its own method gives."""
        model = self.fits[split][candidate].last
        if not self.predictor.n_classes:
            return output[:, 0] if model.coef_.ndim == 1 else output
        seen = self.summaries.counts[Side.TRAIN][split] > 0
        if method == PREDICTIONS:
            return np.asarray(model.classes_[np.maximum(seen.cumsum() - 1, 0)][output[:, 0]])
        if output.shape[1] > seen.sum():
            output = output[:, seen]
        return output[:, -1] if method == DECISIONS and output.shape[1] <= 2 else output
