"""Each line of the manual's table of labels, at every entry point."""

import numpy as np
import pandas as pd
import pytest
from reading import read

import cvxssl
from cvxssl import InputError
from cvxssl.cli import main
from cvxssl.methods import SelfLearning

pytestmark = pytest.mark.filterwarnings("error::cvxssl.errors.CvxsslWarning")

X = np.random.default_rng(0).normal(size=(24, 2))
SMALL = {"methods": ["self_learning"], "n_labeled": 8, "repeats": 1, "folds": 2}
#: The labels, and those of them that are no class.
READ = [
    (["a", "b", None], [None]),
    (["a", "b", "", "?", "UNLABELED", "Unlabelled"], ["", "?", "UNLABELED", "Unlabelled"]),
    *((classes, []) for classes in (["A+", "A-", "A"], ["C", "C++", "C#"], ["+", "-"], ["1-2", "12", "1.2"])),
    ([0, 128, 255], []),
    ([-1, 1], []),
    ([-1, 1, None], [None]),
    ([1, 2, -1], [-1]),
    (["a", "b", -1], [-1]),
    *((["a", "b", word], [word]) for word in ("NA", "N/A", "NaN", "null", "#N/A", "<NA>", "\\N")),
    ([-1, 1, "NA"], ["NA"]),
    ([0, 1, -1, None], [None]),
    ([0, 1, -1, "?"], ["?"]),
    (["NA", "EU", None], [None]),
    *((["a", "b", word, None], [None]) for word in ("None", "unknown", "missing", ".")),
    ([0, 1, 255, None], [None]),
    (["a", "b", "unknown", "NA"], ["NA"]),
]
#: The last label is in doubt.
DOUBTFUL = [
    *(["forged", "b", other] for other in ("Forged", "forgéd", "for ged", "'forged'", "forged.", "<b>forged</b>")),
    [0, 1, True],
    ["a", "b", None, -1],
    ["a", "b", None, "NA"],
    ["a", "b", "null", "NA"],
    *(["a", "b", word] for word in ("None", "unknown", "missing", ".")),
    [0, 1, 255],
    [1, 2, 999],
]


def column(labels):
    return labels * (len(X) // len(labels))


@pytest.fixture
def save(tmp_path):
    def save(y):
        cells = ["" if label is None else label for label in y]
        rows = "".join(f"{a},{b},{cell}\n" for (a, b), cell in zip(X, cells, strict=True))
        (tmp_path / "data.csv").write_text("u,v,label\n" + rows, encoding="utf-8")
        return str(tmp_path / "data.csv")

    return save


@pytest.mark.parametrize(("labels", "markers"), READ, ids=str)
def test_all_entry_points_find_the_same_unlabeled_rows(save, labels, markers):
    y = column(labels)
    unlabeled = np.array([label in markers for label in y])
    assert np.array_equal(read(save(y)).labels.unlabeled, unlabeled)
    fit = SelfLearning().fit(X, y)
    assert np.array_equal(fit.unlabeled_mask_, unlabeled)
    assert fit.score(X, y) == np.mean((fit.predict(X) == np.array(y, dtype=object))[~unlabeled])
    tested = np.concatenate([test for _, test in cvxssl.LabeledKFold(2).split(X, y)])
    assert sorted(tested) == list(np.flatnonzero(~unlabeled))
    if markers:
        with pytest.raises(InputError, match="X_unlabeled"):
            cvxssl.Problem(X, y)
    given = [label for label in y if label not in markers]
    assert len(cvxssl.Problem(X[~unlabeled], given, X[unlabeled]).classes) == len(labels) - len(markers)


@pytest.mark.parametrize("labels", DOUBTFUL, ids=str)
def test_a_doubt_is_an_error_with_its_remedy(save, labels):
    y = column(labels)
    with pytest.raises(InputError, match=r"row \d+, column 'label': .*--classes"):
        read(save(y))
    for call in (cvxssl.PessimisticClassifier().fit, SelfLearning().fit):
        with pytest.raises(InputError, match="classes="):
            call(X, y)
    for call in (cvxssl.Problem, cvxssl.LabeledKFold(2).split, lambda X, y: cvxssl.compare(X, y, **SMALL)):
        with pytest.raises(InputError, match=r"label"):
            call(X, y)


@pytest.mark.parametrize("labels", [labels for labels in DOUBTFUL if labels[-1] is not True], ids=str)
def test_stated_classes_end_a_doubt(save, labels):
    classes = [label for label in labels if label is not None]
    y = column(labels)
    assert len(SelfLearning(classes=classes).fit(X, y).classes_) == len(classes)
    assert len(read(save(y), classes=list(map(str, classes))).labels.classes) == len(classes)


@pytest.mark.parametrize("labels", [[0, 1, -1], ["a", "b", "NA"], [0, 1, 255], ["a", "b", "unknown"]], ids=str)
def test_a_named_marker_or_none_ends_a_doubt(save, labels):
    y = column(labels)
    assert len(SelfLearning(unlabeled=None).fit(X, y).classes_) == 3
    assert len(SelfLearning(unlabeled=labels[-1]).fit(X, y).classes_) == 2
    assert len(read(save(y), unlabeled=str(labels[-1])).labels.classes) == 2


def test_bytes_that_hold_minus_one_are_refused():
    for marker in ("auto", -1):
        with pytest.raises(InputError, match="unlabeled=255"):
            SelfLearning(unlabeled=marker).fit(X, np.array(column([0, 1, -1])).astype(np.uint8))


def test_a_marker_that_matches_no_row_is_pointed_out():
    with pytest.warns(cvxssl.CvxsslWarning, match="No row has the label 'c'"):
        SelfLearning(unlabeled="c").fit(X, column(["a", "b"]))


@pytest.mark.parametrize("marker", [-1, "NA"])
def test_no_marker_is_guessed_in_a_comparison_or_among_levels(save, capsys, marker):
    y = column([1, 2, marker])
    for call in (cvxssl.PessimisticOrdinalClassifier().fit, lambda X, y: cvxssl.compare(X, y, **SMALL)):
        with pytest.raises(InputError, match=f"unlabeled={marker!r}"):
            call(X, y)
    compare = ["compare", save(y), "--method=self_learning", "--n-labeled=8", "--repeats=1", "--folds=2"]
    for command in (compare, ["fit", save(y), "--surrogate=all_threshold"]):
        assert main(command) == 2
        assert f"--unlabeled {marker!r}" in capsys.readouterr().err
    assert main([*compare, "--classes", f"1,2,{marker}"]) == 0


def test_grades_that_look_like_a_marker_need_a_categorical():
    with pytest.raises(InputError, match="NaN"):
        cvxssl.pairs(X[:6], [2, 1, 0, -1, -1, -1])
    assert len(cvxssl.pairs(X[:6], pd.Categorical([2, 1, 0, -1, -1, -1], ordered=True))[0]) == 12


def test_a_categoricals_list_gives_only_the_order():
    y = pd.Categorical(column(["low", "?", "high"]), ["?", "low", "high"], ordered=True)
    assert cvxssl.PessimisticOrdinalClassifier().fit(X, y).levels_.tolist() == ["low", "high"]


def test_rows_beside_the_table_count_as_unlabeled(save):
    y = column([1, 2, -1])
    assert cvxssl.Problem(X, y, X).classes.tolist() == [-1, 1, 2]
    assert read(save(y), unlabeled_file=save(y)).labels.classes.tolist() == [-1, 1, 2]


def test_a_masked_label_is_none_for_a_problem_too():
    with pytest.raises(InputError, match="X_unlabeled"):
        cvxssl.Problem(X, np.ma.masked_equal(column([0, 1, 7]), 7))


def test_a_fold_never_reads_the_labels_otherwise():
    y = [*column([0, 1, -1])[1:], None]
    with pytest.raises(InputError, match="two readings"):
        cvxssl.LabeledKFold(2).split(X, y, groups=np.arange(len(X)) // 6)


def test_reports_count_each_class_and_name_a_guessed_marker(save, capsys):
    y = ["b", *column(["a", "b", "NA"])[1:]]
    line = ": 'a' (7 labeled), 'b' (9 labeled)"
    guess = "; 'NA' was taken to mean no label"
    assert line + guess in str(cvxssl.PessimisticClassifier().fit(X, y).solution_)
    assert line + guess in str(cvxssl.methods.PessimisticLDA().fit(X, y).solution_)
    assert f"{line}\n" in str(cvxssl.PessimisticClassifier(unlabeled="NA").fit(X, y).solution_)
    for command in ("fit", "oracle"):
        assert main([command, save(y)]) == 0
        assert line + guess in capsys.readouterr().out
