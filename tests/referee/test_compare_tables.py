"""A paper's table: several data sets and numbers of labels, the paired test, and the three forms."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer
from sklearn.svm import SVC

import cvxssl
from cvxssl.cli import main
from cvxssl.referee.compare.summary import p_value

Y = np.arange(60) % 2
X = np.random.default_rng(0).standard_normal((60, 3)) + np.outer(Y, [3, 0, 0])
SETS = {"one": (X, np.array(["well", "sick"])[Y]), "two": (X[:48, :2], Y[:48])}
SPLITS = {"repeats": 2, "folds": 4}
NASTY = r"[a]*_b & 5% #$x^2$ {\input|~<b>--}"


@pytest.fixture(scope="module")
def found():
    methods = ["icls", ("constant", DummyClassifier())]
    return cvxssl.compare(SETS, methods=methods, n_labeled=[12, 6], **SPLITS)


def test_each_setting_is_the_comparison_that_it_would_be_alone(found):
    assert found.summary[["data", "n_labeled"]].drop_duplicates().to_numpy().tolist() == [
        [name, size] for name in SETS for size in (6, 12)
    ]
    alone = cvxssl.compare(*SETS["two"], ["icls", ("constant", DummyClassifier())], n_labeled=12, **SPLITS)
    for ours, theirs in [(found.results, alone.results), (found.summary, alone.summary)]:
        part = ours.query("data == 'two' and n_labeled == 12").drop(columns="data").reset_index(drop=True)
        pd.testing.assert_frame_equal(part, theirs)
    assert "two: 48 rows" in str(found) and str(found).count("rows are given") == 4


def test_the_p_value_is_a_paired_t_test_with_nadeau_and_bengios_variance(found):
    errors = found.results.pivot(
        index=["data", "n_labeled", "repeat", "fold"], columns="method", values="loss_held_out"
    )
    for row in found.summary.query("method in ['icls', 'all_labels']").itertuples():
        own = errors.loc[row.data, row.n_labeled]
        t = stats.ttest_rel(own[row.method], own["supervised"]).statistic * np.sqrt((1 / 8) / (1 / 8 + 1 / 3))
        assert row.loss_held_out_p == pytest.approx(2 * stats.t.sf(abs(t), 7))
    assert (found.summary.query("method == 'supervised'")["error_held_out_p"] == 1).all()


def test_marks_follow_the_test_which_is_named_and_is_not_made_on_the_given_rows(found):
    clear = found.summary[found.summary["error_held_out_p"] < 0.05]
    higher, lower = (clear["error_held_out_change"] > 0).sum(), (clear["error_held_out_change"] < 0).sum()
    assert higher >= 3
    for text, up, down in [(found.to_latex(), "uparrow", "downarrow"), (found.to_markdown(), "↑", "↓")]:
        assert (text.count(up), text.count(down)) == (higher + 1, lower + 1) and "Nadeau and Bengio" in text
    assert len(re.findall(r"\d>\(", str(found))) >= higher
    rows = [line.strip("| ").split(" | ") for line in found.to_markdown(measure="error_given").splitlines()[:6]]
    assert rows[0] == ["Data", "Labeled", "Unlabeled", "Supervised", "ICLS", "constant", "All labels"]
    assert [cell for row in rows[2:] for cell in row[3:]] == [f"{x:.3f}" for x in found.summary["error_given"]]
    assert "No test is made" in found.to_latex(measure="loss_given")
    with pytest.raises(cvxssl.InputError, match="error_held_out"):
        found.to_latex(measure="accuracy")


@pytest.mark.filterwarnings("ignore")
def test_names_stay_text_and_failures_are_marked():
    knowledge, methods = cvxssl.ClassShare("50%", 0, 1), {NASTY: "pessimistic", "bad": LogisticRegression(C=-1)}
    data = {NASTY: (X, np.array(["a_b", "50%"])[Y])}
    found = cvxssl.compare(data, methods=methods, knowledge=knowledge, n_labeled=6, repeats=1, folds=2)
    escaped = (
        r"{[}a{]}{*}\_b \& 5\% \#\$x{\textasciicircum}2\$ \{{\textbackslash}input{\textbar}{\textasciitilde}"
        r"\ensuremath{<}b\ensuremath{>}{-}-\}"
    )
    latex, markdown = found.to_latex(), found.to_markdown()
    assert latex.count(escaped) == 4 and not re.search(r"(?<!\\)[%_#]|\\input", latex.split("\n", 1)[1])
    assert markdown.count(r"\[a\]\*\_b \& 5% #\$x^2\$ {\\input\|\~\<b\>--}") == 4
    assert "| - † |" in markdown and "Some fits failed" in markdown


def test_knowledge_can_be_for_one_data_set():
    knowledge = {"one": cvxssl.ClassShare("sick", 0.3, 0.7)}
    found = cvxssl.compare(SETS, loss="logistic", knowledge=knowledge, n_labeled=6, repeats=1, folds=2)
    assert found.summary.query("method == 'intercept_shift'")["data"].tolist() == ["one"]
    assert not found.summary["n_knowledge_false"].any() and found.to_markdown().count("Knowledge, used by") == 1
    assert found.to_markdown().splitlines()[3].split(" | ")[-2] == "-"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"y": Y}, "no y beside"),
        ({"X": {"a": X}}, "no y beside"),
        ({"X": {"a\nb": (X, Y)}}, "one line"),
        ({"n_labeled": [6, 40]}, "^two: .*leaves none"),
        ({"n_labeled": []}, "empty"),
        ({"knowledge": {"three": ()}}, "'three'"),
        ({"knowledge": cvxssl.ClassShare("sick", 0, 1)}, "^two: .*sick"),
    ],
)
def test_bad_input_is_refused_and_names_its_data_set(arguments, words):
    with pytest.raises(cvxssl.InputError, match=words):
        cvxssl.compare(**{"X": SETS} | SPLITS | arguments)


def test_panels_of_one_measure_share_a_scale(found):
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    figure = found.plot()
    assert [len({ax.get_ylim() for ax in figure.axes[k::4] + figure.axes[k + 1 :: 4]}) for k in (0, 2)] == [1, 1]
    line, summary = figure.axes[7].lines[1], found.summary.query("data == 'two' and method == 'icls'")
    assert line.get_xydata().tolist() == summary[["n_labeled", "error_held_out"]].to_numpy().tolist()
    pyplot.close(figure)


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for path, (rows, labels) in zip(["=one.csv.gz", "two.csv"], SETS.values(), strict=True):
        pd.DataFrame(rows).add_prefix("x").assign(label=labels).to_csv(path, index=False)

    def run(line):
        status = main(f"compare =one.csv.gz two.csv --n-labeled 6,12 --repeats 1 --folds 2 {line}".split())
        return status, *capsys.readouterr()

    return run


def test_the_command_writes_one_table_in_three_forms(command):
    status, out, _ = command("--method icls --table t.tex --table t.md --table t.csv --csv all.csv --json")
    data = {"=one": SETS["one"], "two": SETS["two"]}
    expected = cvxssl.compare(data, methods="icls", n_labeled=[6, 12], repeats=1, folds=2)
    assert status == 0 and json.loads(out)["n_labeled"] == [6, 12]
    assert Path("t.tex").read_text("utf-8") == expected.to_latex()
    assert Path("t.md").read_text("utf-8") == expected.to_markdown()
    table, icls = pd.read_csv("t.csv"), expected.summary.query("method == 'icls'")
    assert table[["ICLS", "ICLS: p"]].to_numpy() == pytest.approx(
        icls[["error_held_out", "error_held_out_p"]].to_numpy()
    )
    assert table["Data"][0] == pd.read_csv("all.csv")["data"][0] == "'=one" and "Nadeau" in table["Caption"][0]


def test_a_statement_goes_to_the_files_that_it_fits(command):
    status, out, _ = command("--method intercept_shift --prevalence sick=0.5 --share two:1=0:0.1")
    first, second = out.split("\ntwo: ")
    assert status == 0 and first.count("label 'sick'") == 2 and second.count("It is false on 2 of the 2") == 2


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--table t.pdf", ".tex, .md or .csv"),
        ("--table two.csv", "overwrite"),
        ("--table t.md --table t.md", "overwrite"),
        ("--prevalence ill=0.5", "any file"),
        ("--prevalence two:sick=0.5", "not among the classes"),
        ("--ignore x2", "two: "),
    ],
)
def test_the_command_refuses_bad_flags(command, flags, words):
    status, out, err = command(flags)
    assert (status, out) == (2, "") and words in err


def test_equal_differences_on_a_few_splits_are_not_significant():
    assert p_value(pd.Series([9 / 30 - 8 / 30, 7 / 30 - 6 / 30]), 2) == 0.5
    assert p_value(pd.Series([0.25] * 10), 10) == stats.binomtest(10, 10).pvalue


@pytest.mark.parametrize(
    ("rows", "curved"), [(X * 1e-6, SVC(gamma=1)), (X + 1e6, make_pipeline(Normalizer(), RidgeClassifier()))]
)
def test_curved_scores_have_no_penalty_even_where_the_rows_hardly_vary(rows, curved):
    methods = {"curved": curved, "bare": RidgeClassifier(), "wrapped": make_pipeline(RidgeClassifier())}
    found = cvxssl.compare(rows, Y, methods, repeats=1, folds=2, standardize=False)
    loss = found.summary.set_index("method")["loss_given"]
    assert np.isnan(loss["curved"]) and loss["wrapped"] == pytest.approx(loss["bare"])


def test_headings_differ_and_symbols_in_names_are_set_as_formulas():
    methods = {"Supervised": DummyClassifier(), "\u03b1 ≥ 1, ''νέο''": DummyClassifier()}
    known = cvxssl.ClassShare(1, 0.1, 0.9)
    latex = cvxssl.compare(X, Y, methods, knowledge=known, n_unlabeled=[0, 10], repeats=1, folds=2).to_latex()
    assert r"Supervised & Supervised (own) & \ensuremath{\alpha} \ensuremath{\geq} 1, {'}'νέο{'}' &" in latex
    assert "of the 10 unlabeled rows" in latex
