"""Every entry point warns once of a doubtful label, in its own terms, and never of clean ones."""

import warnings

import numpy as np
import pytest
from sklearn.datasets import dump_svmlight_file

import cvxssl
from cvxssl.cli import main
from cvxssl.methods import SelfLearning

X = np.random.default_rng(0).normal(size=(36, 2))
SMALL = {"methods": ["self_learning"], "n_labeled": 8, "repeats": 1, "folds": 2}
CALLS = {
    "Problem": lambda y, **said: cvxssl.Problem(X, y, **said),
    "estimator": lambda y, **said: cvxssl.PessimisticClassifier(**said).fit(X, y),
    "method": lambda y, **said: SelfLearning(**said).fit(X, y),
    "splitter": lambda y, **said: cvxssl.LabeledKFold(2, **said).split(X, y),
    "compare": lambda y, **said: cvxssl.compare(X, y, **SMALL, **said),
}
COMMANDS = {
    "fit": [],
    "oracle": [],
    "compare": ["--method=self_learning", "--n-labeled=8", "--repeats=1", "--folds=2"],
}
CLEAN = [
    ["A+", "A-", "A"],
    ["C", "C++", "C#"],
    [1, 1.5, 15],
    ["class1", "class2", "class3"],
    ["type I", "type II", "type III"],
    ["male", "female"],
    ["+", "-"],
    ["NA", "EU"],
    ["1-2", "12", "1.2"],
    [0, 128, 255],
]
DOUBTFUL = [
    *(["yes", "no", word] for word in ("unlabeled", "unknown", "NA", "None", ".")),
    ["spam", "Unlabelled"],
    [0, 1, 999],
    ["forged", "genuine", "forged."],
    ["not_spam", "spam", "not spam"],
]


def column(labels):
    return labels * (len(X) // len(labels))


def said_by(call, *arguments, **keywords):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        call(*arguments, **keywords)
    assert all(warning.category is cvxssl.CvxsslWarning and warning.filename == __file__ for warning in caught)
    return [str(warning.message) for warning in caught]


@pytest.fixture
def run(tmp_path, capsys):
    def run(command, labels):
        rows = [f"{a},{b},{label}\n" for (a, b), label in zip(X, column(labels), strict=True)]
        (tmp_path / "data.csv").write_text("a,b,label\n" + "".join(rows))
        assert main([command, str(tmp_path / "data.csv"), *COMMANDS[command]]) == 0
        return capsys.readouterr()

    return run


@pytest.mark.parametrize("call", CALLS)
def test_python_warns_once_of_each_doubt_and_never_of_clean_labels(call):
    for labels in CLEAN:
        assert said_by(CALLS[call], column(labels)) == []
    for labels in [*DOUBTFUL, ["yes", "no", "Yes "], ["1", "2", "1.0"]]:
        (message,) = said_by(CALLS[call], column(labels))
        assert repr(labels[-1]) in message
        assert "--" not in message
        assert ("classes=" in message) == (call not in ("splitter", "compare"))


@pytest.mark.parametrize("command", COMMANDS)
def test_commands_warn_once_of_each_doubt_and_never_of_clean_labels(run, command):
    for labels in CLEAN:
        assert run(command, labels).err == ""
    for labels in DOUBTFUL:
        (message,) = run(command, labels).err.splitlines()
        assert repr(labels[-1]) in message
        assert ("--classes" in message) == (command != "compare")


@pytest.mark.parametrize("call", ["Problem", "estimator", "method"])
def test_stated_classes_end_the_doubt(call):
    for labels in [*DOUBTFUL, ["none", "mild", "severe"], [-1, 1], [0, 1, -1]]:
        assert said_by(CALLS[call], column(labels), classes=labels) == []


@pytest.mark.parametrize("call", ["Problem", "splitter", "compare"])
def test_signs_are_clean_where_no_unlabeled_row_is_expected(call):
    assert said_by(CALLS[call], column([-1, 1])) == []


@pytest.mark.parametrize(
    "odd", ["forged.", "forgd", "genuien", "<b>forged</b>&nbsp;", "forged\tx", "**forged**", "\x1b[31mforged\x1b[0m"]
)
def test_a_slip_in_one_cell_is_kept_with_a_warning(odd):
    y = [*column(["forged", "genuine"])[1:], odd]
    assert len(said_by(CALLS["Problem"], y)) == 1
    assert cvxssl.Problem(X, y, classes=sorted(set(y))).classes.size == 3


@pytest.mark.parametrize("call", ["estimator", "method", "splitter", "compare"])
def test_a_marker_that_matches_no_row(call):
    (message,) = said_by(CALLS[call], np.array(column([0, 1, -1])).astype(np.uint8), unlabeled=-1)
    assert "No row has the label -1" in message
    assert "unlabeled=255" in message
    (message,) = said_by(CALLS[call], column(["a", "b"]), unlabeled="c")
    assert "No row has the label 'c'" in message


@pytest.mark.parametrize("y", [column([0, 1, -1]), np.ma.masked_equal(column([0, 1, -1]), -1)])
def test_problem_keeps_a_marker_or_a_masked_label_as_a_class(y):
    with pytest.warns(cvxssl.CvxsslWarning, match="X_unlabeled") as caught:
        assert cvxssl.Problem(X, y).classes.tolist() == [-1, 0, 1]
    assert len(caught) == 1


def test_pairs_keeps_minus_one_as_a_grade():
    with pytest.warns(cvxssl.CvxsslWarning, match="-1 is read as a level.*NaN"):
        known, _, unknown = cvxssl.pairs(X[:6], [2, 1, 0, -1, -1, -1])
    assert (len(known), len(unknown)) == (12, 0)
    for grades in ([-1, 1], [-2, -1, 0, 1], [0, 1, 2, None]):
        assert said_by(lambda y: cvxssl.pairs(X, y), column(grades)) == []


def test_reports_name_a_guessed_marker_only(run):
    guess, y = "-1 was taken to mean no label", column([1, 2, -1])
    assert guess in str(CALLS["estimator"](y).solution_)
    assert guess not in str(CALLS["estimator"](y, unlabeled=-1).solution_)
    assert guess not in str(CALLS["estimator"](column([1, 2])).solution_)
    for command in COMMANDS:
        assert guess in run(command, [1, 2, -1]).out


def test_svmlight_says_that_zero_is_unlabeled(tmp_path, capsys):
    dump_svmlight_file(X, column([0, 1, -1]), path := str(tmp_path / "data.svm"))
    assert main(["fit", path]) == 0
    said = capsys.readouterr()
    assert "0 was taken to mean no label" in said.out
    assert "--unlabeled -1" in said.err
