"""From a comparison's splits to means, counts and a paired test."""

import numpy as np
import pandas as pd
from scipy import stats

from cvxssl.referee.compare.entries import SUPERVISED
from cvxssl.referee.compare.trial import MEASURES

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
    split, measures = [*setting_keys(results), "repeat", "fold"], list(MEASURES)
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
    error = np.sqrt((1 / len(found) + 1 / (folds - 1)) * found.var(ddof=1))
    return float(2 * stats.t.sf(abs(found.mean()) / error, len(found) - 1))


def summarised(results: pd.DataFrame, folds: int) -> pd.DataFrame:
    """A row for each setting and method."""
    names, change = [*setting_keys(results), "method"], changes(results)
    keys, measures = [results[name] for name in names], results[list(MEASURES)]
    by_repeat = measures.groupby([*keys, results["repeat"]], sort=False).mean()
    worse = (change > 0).astype(float).where(measures.notna())
    parts = [
        measures.groupby(keys, sort=False).mean(),
        by_repeat.groupby(level=names, sort=False).std().add_suffix("_sd"),
        worse.groupby(keys, sort=False).sum(min_count=1).astype("Int64").add_suffix("_worse"),
        (results["failure"] != "").groupby(keys, sort=False).agg(n_splits="size", n_failed="sum"),
    ]
    if "knowledge_holds" in results:
        parts.append((~results["knowledge_holds"]).groupby(keys, sort=False).agg(n_knowledge_false="sum"))
    tested = change[list(TESTED)].groupby(keys, sort=False)
    parts += [results.groupby(names, sort=False)["fitted_loss"].first(), tested.mean().add_suffix("_change")]
    parts.append(tested.agg(p_value, folds).add_suffix("_p"))
    summary = pd.concat(parts, axis=1).reset_index()
    return summary[[*summary.columns.drop(names[:-2]), *names[:-2]]]


def signs(summary: pd.DataFrame, measure: str) -> pd.Series:
    """−1 where the test finds the measure lower than the supervised fit's, 1 where higher, and else 0."""
    if measure not in TESTED:
        return pd.Series(0, summary.index)
    return np.sign(summary[f"{measure}_change"]).where(summary[f"{measure}_p"] < LEVEL, 0).astype(int)
