"""From a comparison's splits to means, counts and a paired test."""

import numpy as np
import pandas as pd
from pandas.api.typing import DataFrameGroupBy, SeriesGroupBy
from scipy import stats

from cvxssl.referee.compare.entries import SUPERVISED
from cvxssl.referee.compare.measures import MEASURES

TEST = "Nadeau and Bengio's corrected resampled t-test"
LEVEL = 0.05
#: The test allows for training sets that overlap. The given rows of all splits are nearly the same, which it does not.
TESTED = ("loss_held_out", "error_held_out")
#: A measure differs from the supervised one if they are farther apart than this share of 1 + that one.
_ROUNDING = 1e-9


def setting_keys(table: pd.DataFrame) -> list[str]:
    """The columns that tell one row of a paper's table from another."""
    return [key for key in ("data", "n_labeled", "n_unlabeled") if key in table]


def changes(results: pd.DataFrame) -> pd.DataFrame:
    """Each measure less the supervised fit's on the same split; 0 where that is rounding."""
    split = [*setting_keys(results), "repeat", "fold"]
    measures = list(MEASURES)
    supervised = results[results["method"] == SUPERVISED].set_index(split)[measures]
    reference = results[split].join(supervised, on=split)[measures]
    change = results[measures] - reference
    return change.mask(change.abs() <= _ROUNDING * (1 + reference.abs()), 0.0)


def p_value(differences: pd.Series, folds: int) -> float:
    """Two-sided, of t = mean / √((1/n + held-out rows / training rows)·variance) with n − 1 degrees of freedom."""
    found = differences.dropna().to_numpy()
    if len(found) < 2 or not np.isfinite(found).all():
        return np.nan
    if not found.any():
        return 1.0
    found = found / np.abs(found).max()  # so that no square overflows
    if np.ptp(found) <= _ROUNDING:  # There is no t. Equal counts of errors come about by chance in a few splits.
        return 2.0 ** (1 - len(found))
    standard_error = np.sqrt((1 / len(found) + 1 / (folds - 1)) * found.var(ddof=1))
    t = found.mean() / standard_error
    return float(2 * stats.t.sf(abs(t), len(found) - 1))


def summarised(results: pd.DataFrame, folds: int) -> pd.DataFrame:
    """A row for each setting and method."""
    names = [*setting_keys(results), "method"]
    keys = [results[name] for name in names]

    def grouped(values: pd.DataFrame | pd.Series) -> DataFrameGroupBy | SeriesGroupBy:
        return values.groupby(keys, sort=False)

    measures = results[list(MEASURES)]
    change = changes(results)
    repeat_means = measures.groupby([*keys, results["repeat"]], sort=False).mean()
    is_worse = (change > 0).astype(float).where(measures.notna())
    parts = [
        grouped(measures).mean(),
        repeat_means.groupby(level=names, sort=False).std().add_suffix("_sd"),
        grouped(is_worse).sum(min_count=1).astype("Int64").add_suffix("_worse"),
        grouped(results["failure"] != "").agg(n_splits="size", n_failed="sum"),
    ]
    if "knowledge_holds" in results:
        parts.append(grouped(~results["knowledge_holds"]).agg(n_knowledge_false="sum"))
    parts.append(grouped(results["fitted_loss"]).first())
    tested = grouped(change[list(TESTED)])
    parts.append(tested.mean().add_suffix("_change"))
    parts.append(tested.agg(p_value, folds).add_suffix("_p"))
    summary = pd.concat(parts, axis=1).reset_index()
    last_columns = [name for name in names if name in ("data", "n_labeled")]
    return summary[[*summary.columns.drop(last_columns), *last_columns]]


def signs(summary: pd.DataFrame, measure: str) -> pd.Series:
    """−1 where the test finds the measure lower than the supervised fit's, 1 where higher, and else 0."""
    if measure not in TESTED:
        return pd.Series(0, summary.index)
    is_significant = summary[f"{measure}_p"] < LEVEL
    return np.sign(summary[f"{measure}_change"]).where(is_significant, 0).astype(int)
