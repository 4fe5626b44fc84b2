"""compare, when it is told something about the hidden labels."""

import json

import numpy as np
import pandas as pd
import pytest

import cvxssl
from cvxssl import ClassCount, ClassShare
from cvxssl.cli import main
from cvxssl.methods import InterceptShift
from cvxssl.referee.compare.splits import Protocol

CODES = (np.arange(60) % 3 == 0).astype(int)
X = np.random.default_rng(0).standard_normal((60, 3)) + np.outer(CODES, [2, 0, 0])
Y = CODES + 1  # so that the label 1 is not the position 1
SMALL = {"n_labeled": 6, "repeats": 2, "folds": 3, "loss": "logistic"}
QUICK = SMALL | {"repeats": 1, "folds": 2}
pytestmark = pytest.mark.filterwarnings("ignore::cvxssl.CvxsslWarning")


def of(comparison, method):
    return comparison.results[comparison.results["method"] == method].reset_index()


def test_the_named_methods_get_the_knowledge_in_their_own_labels():
    coded = ClassShare.from_prevalence(0, 2 / 3)
    own = {
        "fit": cvxssl.PessimisticClassifier("logistic", knowledge=coded, method="newton"),
        "shift": InterceptShift(coded, loss="logistic"),
        "untold": cvxssl.PessimisticClassifier("logistic"),
    }
    methods = ["pessimistic", "intercept_shift", *own.items()]
    comparison = cvxssl.compare(X, Y, methods, knowledge=ClassShare.from_prevalence(1, 2 / 3), **QUICK)
    loss = {name: of(comparison, name)["loss_given"].tolist() for name in comparison.summary["method"]}
    assert loss["pessimistic"] == loss["fit"] != loss["supervised"] == pytest.approx(loss["untold"])
    assert loss["intercept_shift"] == loss["shift"] != loss["supervised"]
    assert "used by pessimistic, intercept_shift:" in str(comparison)


def test_the_splits_on_which_the_knowledge_is_false_are_counted_and_the_others_are_safe():
    comparison = cvxssl.compare(X, Y, "pessimistic", knowledge=ClassCount(2, 11, 11), **SMALL)
    protocol = Protocol(6, (34,), 2, 3, 0)
    holds = np.array([CODES[protocol.rows(CODES, *split)[0][6:40]].sum() == 11 for split in protocol])
    ours, supervised = of(comparison, "pessimistic"), of(comparison, "supervised")
    assert ours["knowledge_holds"].tolist() == holds.tolist() and 0 < holds.sum() < 6
    assert (ours["loss_given"] <= supervised["loss_given"] + 1e-12)[holds].all()
    assert f"false on {(~holds).sum()} of the 6 splits" in str(comparison)


@pytest.mark.parametrize(
    ("knowledge", "has_shift"), [((), False), (cvxssl.MaxErrors(20), False), (ClassShare(2, 0.2, 0.5), True)]
)
def test_the_shift_takes_part_by_default_only_with_a_share(knowledge, has_shift):
    summary = cvxssl.compare(X, Y, knowledge=knowledge, **QUICK).summary
    assert ("intercept_shift" in set(summary["method"])) == has_shift and not summary["n_failed"].any()
    assert ("n_knowledge_false" in summary) == (knowledge != ())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"methods": "intercept_shift"}, "--prevalence"),
        ({"knowledge": cvxssl.SameLabel(0, 1)}, "names rows"),
        ({"knowledge": ClassShare(0, 0, 1)}, r"not among the classes \[1, 2\]"),
        ({"knowledge": [ClassShare(1, 0.8, 1), ClassShare(2, 0.8, 1)]}, "conflict"),
        ({"knowledge": ClassCount(1, 20, 30), "n_unlabeled": [10, 30]}, "of only 10"),
    ],
)
def test_knowledge_that_cannot_be_used_is_refused_at_once(settings, message):
    with pytest.raises(cvxssl.InputError, match=message):
        cvxssl.compare(X, Y, **SMALL | settings)


@pytest.mark.parametrize(
    ("flag", "knowledge"),
    [("--share 2=0.3:0.4", ClassShare(2, 0.3, 0.4)), ("--prevalence 2=0.3", ClassShare.from_prevalence(2, 0.3))],
)
def test_the_command_states_the_same_knowledge(tmp_path, capsys, flag, knowledge):
    pd.DataFrame(X).add_prefix("x").assign(label=Y).to_csv(path := tmp_path / "data.csv", index=False)
    flags = f"--loss logistic --n-labeled 6 --repeats 1 --folds 2 --json {flag}"
    assert main(["compare", str(path), *flags.split()]) == 0
    theirs = cvxssl.compare(X, Y, knowledge=knowledge, **QUICK).summary
    ours = pd.DataFrame(json.loads(capsys.readouterr().out)["summary"])
    assert ours["loss_given"].tolist() == pytest.approx(theirs["loss_given"].tolist())
