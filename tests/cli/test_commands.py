"""The commands, run as a user runs them."""

import csv
import io
import json
import os
import signal
import subprocess
import sys
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

import cvxssl
from cvxssl import checker
from cvxssl.cli import main
from cvxssl.cli.commands import COMMANDS
from cvxssl.cli.output import as_json
from cvxssl.model.losses import LOSSES
from cvxssl.model.surrogates import SURROGATES
from cvxssl.utils.clock import Clock

N_LABELED = 12
rng = np.random.default_rng(0)
SIGNS = np.tile([-1, 1], 30)
X = (rng.standard_normal((60, 3)) + np.outer(SIGNS, [2, 0, 0])) * [1, 100, 0.01] + [0, 500, 0]
X[N_LABELED:, 0] *= 3
Z = (X - X.mean(0)) / X.std(0)
LABELS = np.where(SIGNS > 0, "sick", "healthy")


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out, parse_constant=pytest.fail)


def save(name, rows, labels=None, header=("a", "b", "c")):
    with open(name, "w", newline="", encoding="utf-8") as stream:
        writer = csv.writer(stream)
        writer.writerow(header if labels is None else [*header, "label"])
        for k, row in enumerate(rows.tolist()):
            writer.writerow(row if labels is None else [*row, labels[k] if k < N_LABELED else ""])


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    save("data.csv", X, LABELS)
    return lambda line: Outcome(main(line.split()), *capsys.readouterr())


def problem(features=Z, **settings):
    settings.setdefault("penalty", cvxssl.L2(1))
    return cvxssl.Problem(features[:N_LABELED], LABELS[:N_LABELED], features[N_LABELED:], **settings)


def predictions(text):
    header, *rows = csv.reader(io.StringIO(text))
    assert header == ["prediction"]
    return [label for (label,) in rows]


@pytest.mark.parametrize(
    ("flags", "settings"),
    [
        ("", {}),
        ("--no-standardize", {"features": X}),
        ("--loss huber --alpha 2 --l1-ratio 0.25", {"loss": "huber", "penalty": cvxssl.L1(0.5) + cvxssl.L2(1.5)}),
        ("--loss hinge --share Sick=0.5:0.5", {"loss": "hinge", "knowledge": [cvxssl.ClassCount("sick", 24, 24)]}),
        ("--prevalence sick=0.4", {"knowledge": [cvxssl.ClassShare.from_prevalence("sick", 0.4)]}),
        ("--classes sick,healthy", {"classes": ["sick", "healthy"]}),
    ],
)
def test_fit_answers_the_problem_that_its_flags_state(cli, flags, settings):
    answer, expected = cli(f"fit data.csv --json {flags}").json, problem(**settings).solve()
    assert (answer["n_labeled"], answer["n_unlabeled"]) == (12, 48)
    assert (answer["classes"], answer["improved"]) == (expected.model.classes.tolist(), expected.improved)
    assert [*answer["coef"], answer["intercept"], answer["upper"], answer["lower"]] == pytest.approx(
        [*expected.model.coef, expected.model.intercept, expected.upper, expected.lower], rel=1e-6, abs=1e-9
    )


def test_predict_gives_the_predictions_of_fit_whatever_the_order_of_the_columns(cli):
    answer = cli("fit data.csv --model model.json --predictions fit.csv --json").json
    expected = np.where(Z @ answer["coef"] + answer["intercept"] > 0, "sick", "healthy").tolist()
    assert predictions(Path("fit.csv").read_text()) == expected
    assert cli("predict model.json data.csv") == (0, Path("fit.csv").read_text(), "")
    save("new.csv", X[::-1, [2, 0, 0, 1]], header=["c", "extra", "a", "b"])
    assert predictions(cli("predict model.json new.csv").out) == expected[::-1]
    assert cvxssl.load_model("model.json").predict(X).tolist() == expected


@pytest.mark.parametrize("flags", ["", "--no-standardize"])
def test_labeled_rows_may_lie_anywhere(cli, flags):
    header, *lines = Path("data.csv").read_text().splitlines(True)
    order = np.random.default_rng(1).permutation(len(lines))
    Path("mixed.csv").write_text(header + "".join(lines[k] for k in order))
    first, mixed = (cli(f"fit {name}.csv --predictions {name}.out --json {flags}").json for name in ("data", "mixed"))
    assert [*mixed["coef"], mixed["upper"]] == pytest.approx([*first["coef"], first["upper"]], rel=1e-6)
    expected = predictions(Path("data.out").read_text())
    assert predictions(Path("mixed.out").read_text()) == [expected[k] for k in order]


def test_a_separate_file_of_unlabeled_rows_gives_the_same_fit(cli):
    save("labeled.csv", X[:N_LABELED], LABELS)
    save("rest.csv", X[N_LABELED:])
    assert cli("fit labeled.csv --unlabeled-file rest.csv --json").json == cli("fit data.csv --json").json


def test_svmlight_is_scaled_but_not_centred(cli):
    dump_svmlight_file(X, np.where(np.arange(60) < N_LABELED, SIGNS, 0), "data.svm", zero_based=False)
    answer = cli("fit data.svm --unlabeled 0 --model model.json --predictions fit.csv --share -1=0:1 --json").json
    assert (answer["classes"], answer["center"], answer["scale"]) == ([-1, 1], None, pytest.approx(X.std(0)))
    assert answer["upper"] == pytest.approx(problem(sparse.csr_array(X / X.std(0))).solve().upper, rel=1e-6)
    assert cli("predict model.json data.svm").out == Path("fit.csv").read_text()


def test_a_constant_column_changes_nothing(cli):
    save("constant.csv", np.column_stack([X, np.full(60, 0.1)]), LABELS, "abcd")
    answer = cli("fit constant.csv --json").json
    assert (answer["center"][3], answer["scale"][3]) == (0.1, 1)
    assert answer["upper"] == pytest.approx(cli("fit data.csv --json").json["upper"])


def test_levels_that_are_words_follow_the_stated_order(cli):
    save("levels.csv", X, np.array(["low", "mid", "high"])[np.digitize(X[:, 0], [-2, 2])])
    assert "--classes" in cli("fit levels.csv --surrogate all_threshold").err
    answer = cli(
        "fit levels.csv --surrogate cumulative_link --classes low,mid,high --alpha 0.01 --predictions p.csv --json"
    ).json
    assert (answer["classes"], answer["loss"], len(answer["thresholds"])) == (["low", "mid", "high"], None, 2)
    found = predictions(Path("p.csv").read_text())
    assert (found[X[:, 0].argmin()], found[X[:, 0].argmax()]) == ("low", "high")
    assert np.shape(cli("fit levels.csv --json").json["coef"]) == (3, 3)


def test_written_labels_stay_text(cli):
    save("odd.csv", X, np.where(SIGNS > 0, "=SUM(1,2)", 'sá "b"'))
    assert cli("fit odd.csv --predictions p.csv").status == 0
    assert set(predictions(Path("p.csv").read_text(encoding="utf-8"))) == {"'=SUM(1,2)", 'sá "b"'}


def test_oracle_gives_both_answers(cli):
    assert cli("oracle data.csv --json").json["is_member"] is False
    assert cli("oracle data.csv --loss logistic --json").json["is_member"] is True


@pytest.mark.parametrize("command", ["fit", "fit --exact", "oracle"])
def test_a_certificate_verifies_and_is_about_the_scaled_floats(cli, command):
    assert cli(f"{command} data.csv --certificate proof.json").status == 0
    status, out, _ = cli("verify proof.json")
    assert status == 0
    assert problem().fingerprint in out
    Path("proof.json").write_text(Path("proof.json").read_text()[:-20])
    status, out, _ = cli("verify proof.json")
    assert (status, out[:7]) == (1, "Invalid")


def test_exact_answers_are_fractions_in_json(cli):
    exact, expected = cli("fit data.csv --exact --json").json["exact"], problem().solve(exact=True).exact
    assert (Fraction(exact["value"]), list(map(Fraction, exact["coef"]))) == (expected.value, list(expected.coef))
    assert cli("fit data.csv --exact --loss logistic --share sick=0.5:0.5 --json").json["exact"] is None


def test_json_is_strict_and_holds_fractions_of_any_length():
    fields = json.loads(as_json({"bounds": np.array([-np.inf, np.nan]), "value": Fraction(-1, 10**5000)}))
    assert fields == {"bounds": [None, None], "value": "-1/1" + "0" * 5000}


def test_ctrl_c_gives_a_safe_model(cli, monkeypatch):
    tick, sent = Clock.tick, []

    def interrupted(self, doing, **shown):
        if not sent:
            sent.append(doing)
            signal.raise_signal(signal.SIGINT)
        tick(self, doing, **shown)

    monkeypatch.setattr(Clock, "tick", interrupted)
    assert cli("fit data.csv --model model.json --json").json["upper"] <= 0
    assert sent
    assert Path("model.json").exists()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "required: COMMAND"),
        ("fit", "required: DATA"),
        ("fit data.csv --alph 1", "unrecognized"),
        ("fit absent.csv", "Cannot read absent.csv"),
        ("fit .", "Cannot read ."),
        ("fit data.csv --alpha -1", "zero or more"),
        ("fit data.csv --alpha nan", "zero or more"),
        ("fit data.csv --l1-ratio 2", "from 0 to 1"),
        ("fit data.csv --loss squared", "Choose from quadratic"),
        ("fit data.csv --surrogate ovr", "Choose from binary"),
        ("fit data.csv --surrogate multinomial --loss hinge", "has its own loss"),
        ("fit data.csv --solver MOSEK", "Choose from CLARABEL"),
        ("fit data.csv --share sick=30:40", "from 0 to 1"),
        ("fit data.csv --share sick=0.3", "LABEL=LOW:HIGH"),
        ("fit data.csv --prevalence ill=0.3", "not among the classes 'healthy', 'sick'"),
        ("fit data.csv --share sick=0.9:1 --share healthy=0.9:1", "sick"),
        ("fit data.csv --loss logistic --alpha 0", "separa"),
        ("fit data.csv --ignore a,b,c", "no column is left"),
        ("fit data.csv --model ./data.csv", "would overwrite an input"),
        ("fit other.csv --unlabeled-file data.csv --predictions data.csv", "would overwrite an input"),
        ("oracle data.csv --certificate data.csv", "would overwrite an input"),
        ("fit data.csv --model out --certificate ./out", "would overwrite the file of --model"),
        ("fit data.csv --model out --predictions absent/out", "Cannot write absent/out"),
        ("fit data.csv --model .", "is a folder"),
        ("predict data.csv data.csv", "not a model file"),
        ("verify absent.json", "absent.json: the file cannot be read"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(cli, line, message):
    before = Path("data.csv").read_bytes()
    status, out, err = cli(line)
    assert (status, out, err.count("\n"), err[:14]) == (2, "", 1, "cvxssl: error:")
    assert message in err
    assert (os.listdir(), Path("data.csv").read_bytes()) == (["data.csv"], before)


def test_an_input_is_recognised_under_another_name(cli, monkeypatch):
    os.link("data.csv", "link.csv")
    assert "would overwrite an input" in cli("fit data.csv --predictions link.csv").err
    with open("data.csv") as stream:
        monkeypatch.setattr(sys, "stdin", stream)
        assert "would overwrite an input" in cli("fit - --predictions data.csv").err


@pytest.mark.parametrize(("limit", "value"), [("MAX_ROWS", 59), ("MAX_CELLS", 179)])
def test_too_large_a_certificate_is_refused_before_solving(cli, monkeypatch, limit, value):
    monkeypatch.setattr(checker, limit, value)
    monkeypatch.delattr(cvxssl.Problem, "solve")
    status, _, err = cli("fit data.csv --certificate proof.json")
    assert status == 2
    assert "at most 59 rows" in err


def test_a_failed_solve_has_status_one(cli, monkeypatch):
    def fail(*_, **__):
        raise cvxssl.SolverError("It stalled.")

    monkeypatch.setattr(cvxssl.Problem, "solve", fail)
    assert cli("fit data.csv") == (1, "", "cvxssl: error: It stalled.\n")


def test_a_warning_is_one_line_beside_clean_json(cli):
    outcome = cli("fit data.csv --unlabeled unknown --json")
    assert outcome.json["improved"]
    assert (outcome.err[:25], outcome.err.count("\n")) == ("cvxssl: warning: No row h", 1)


def test_losses_lists_every_name(cli):
    assert {*LOSSES, *SURROGATES} <= set(cli("losses").out.split())


@pytest.mark.parametrize(("flags", "uses_cvxpy"), [([], True), (["--method", "newton"], False)])
def test_a_default_fit_is_cvxpys_and_newtons_method_spares_its_import(cli, flags, uses_cvxpy):
    program = f"import sys, cvxssl.cli; cvxssl.cli.main(['fit', 'data.csv', *{flags}]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], encoding="utf-8").splitlines()[-1].split()
    assert ("cvxpy" in loaded) == uses_cvxpy and "sklearn" not in loaded


def test_predict_imports_nothing_that_fits_or_checks(cli):
    cli("fit data.csv --loss logistic --model model.json")
    line = "predict model.json data.csv --proba --scores"
    program = f"import sys, cvxssl.cli; assert cvxssl.cli.main({line.split()}) == 0; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], encoding="utf-8").splitlines()[-1].split()
    assert not {"cvxpy", "sklearn", "flint", "pandas"} & set(loaded)
    parts = {name.split(".")[1] for name in loaded if name.startswith("cvxssl.")}
    assert parts == {"api", "cli", "errors", "model", "tables", "utils"}


def test_help_and_verify_need_only_the_standard_library(cli):
    cli("fit data.csv --certificate proof.json")
    bare = [sys.executable, "-S", "-m", "cvxssl"]
    settings = {"env": os.environ | {"PYTHONPATH": str(Path(cvxssl.__file__).parents[1])}, "encoding": "utf-8"}
    for command in ([], *([name] for name in COMMANDS)):
        assert "example" in subprocess.check_output([*bare, *command, "--help"], **settings)
    assert subprocess.check_output([*bare, "verify", "proof.json"], **settings).startswith("Valid")
