"""A model file states the problem that ``audit`` starts from, and ``verify`` ties all of it that a prediction uses."""

import io
import json
import sys
from pathlib import Path

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import dump_svmlight_file
from support import generated

import cvxssl
from cvxssl.cli import main

SAMPLES = Path(__file__).parents[1] / "samples"
CASE = generated(0, n_labeled=12, n_features=3)
ROWS = np.vstack([CASE.X, CASE.unlabeled])
TABLE = pd.DataFrame(ROWS, columns=list("abc")).assign(label=pd.Series(np.where(CASE.y > 0, "yes", "no")))
VERIFY = "verify proof.json --model model.json --data data.csv"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    TABLE.to_csv("data.csv", index=False)
    TABLE.assign(label=pd.Series(np.digitize(CASE.X[:, 0], [-1, 0.5]))).to_csv("levels.csv", index=False)

    def run(line, status=0):
        found = main(line.split())
        out, err = capsys.readouterr()
        assert found == status, out + err
        return json.loads(out) if "--json" in line else out + err

    return run


def edit(**changes):
    document = json.loads(Path("model.json").read_text())
    Path("model.json").write_text(json.dumps(document | changes))


def as_version_1():
    document = json.loads(Path("model.json").read_text())
    for key in ("loss", "penalty", "unstated", "encoding", "means"):
        del document[key]
    Path("model.json").write_text(json.dumps(document | {"version": 1}))


@pytest.mark.parametrize(
    ("data", "flags"),
    [
        ("data.csv", "--loss logistic --alpha 0.1"),
        ("data.csv", "--loss huber --alpha 0.7 --l1-ratio 0.3 --no-standardize"),
        ("data.csv", "--alpha 0"),
        ("levels.csv", "--surrogate multinomial --alpha 3"),
        ("levels.csv", "--surrogate all_threshold"),
    ],
)
def test_audit_judges_a_fit_by_its_own_problem(run, data, flags):
    fit = run(f"fit {data} {flags} --model model.json --json")
    Path("fit.json").write_text(json.dumps(fit))
    for name in ("model.json", "fit.json"):
        audit = run(f"audit {name} {data} --json")
        assert audit["is_safe"]
        assert all(audit[key] == fit[key] for key in ("fingerprint", "loss", "surrogate", "alpha", "l1_ratio"))


def test_each_flag_overrides_its_own_part(run):
    run("fit data.csv --loss logistic --alpha 0.1 --l1-ratio 0.5 --model model.json")
    for flags, expected in (
        ("--loss quadratic", ["quadratic", 0.1, 0.5]),
        ("--alpha 5", ["logistic", 5, 0.5]),
        ("--l1-ratio 0", ["logistic", 0.1, 0]),
    ):
        audit = run(f"audit model.json data.csv {flags} --json", 3)
        assert [audit["loss"], audit["alpha"], audit["l1_ratio"]] == expected


def test_a_penalty_from_python_is_taken_to_the_last_bit(run):
    problem = cvxssl.Problem(CASE.X, TABLE["label"][:12], CASE.unlabeled, penalty=cvxssl.L1(1 / 3) + cvxssl.L2(0.7))
    problem.solve().model.save("model.json")
    assert run("audit model.json data.csv --json")["fingerprint"] == problem.fingerprint


@pytest.mark.parametrize(
    ("settings", "part"),
    [
        ({"loss": cvxssl.PiecewiseLoss([], [(2, -2, 1)])}, "loss"),
        ({"penalty": cp.sum_squares}, "penalty function"),
        ({"constraints": lambda coef, intercept: [coef >= 0]}, "constraints"),
        ({"fit_intercept": False}, "fit_intercept=False"),
        ({"sample_weight": 2}, "row weights"),
    ],
)
def test_a_problem_that_the_file_does_not_state_is_not_guessed(run, settings, part):
    CASE.problem(**settings).supervised().save("model.json")
    assert f"fitted to: {part}. Name the problem to judge it by, with --loss" in run("audit model.json data.csv", 2)


def test_an_older_file_verifies_and_needs_its_loss_for_an_audit(run):
    run("fit data.csv --loss logistic --alpha 0.1 --model model.json --certificate proof.json")
    predictions = run("predict model.json data.csv --proba")
    as_version_1()
    assert run("predict model.json data.csv --proba") == predictions
    run(VERIFY)
    cvxssl.load_model("model.json").save("again.json")
    for name in ("model.json", "again.json", SAMPLES / "model-v1.json", SAMPLES / "model-v2.json"):
        Path("old.json").write_bytes(Path(name).read_bytes())
        assert "--loss" in run("audit old.json data.csv", 2)
    run("audit model.json data.csv --loss logistic --alpha 0.1")

    run("fit levels.csv --surrogate multinomial --alpha 3 --model model.json")
    as_version_1()
    assert "with --alpha" in run("audit model.json levels.csv", 2)
    run("audit model.json levels.csv --alpha 3")


def test_the_sample_of_version_3_opens_whole(tmp_path):
    stored = json.loads((SAMPLES / "model-v3.json").read_bytes())
    assert (stored["loss"], stored["penalty"]) == ("logistic", {"l1": 0.125, "l2": 0.375})
    model = cvxssl.load_model(SAMPLES / "model-v3.json")
    features = np.array([[30, 1, 0], [stored["encoding"][0]["fill"], 0, 1]])
    scores = (features - stored["center"]) / stored["scale"] @ stored["coef"] + stored["intercept"]
    assert model.predict_proba([[30, "Köln"], [None, "Lyon"]])[:, 1] == pytest.approx(1 / (1 + np.exp(-scores)))
    model.save(tmp_path / "again.json")
    assert json.loads((tmp_path / "again.json").read_bytes()) == stored


@pytest.mark.parametrize(
    "changes",
    [
        {"log_odds": 3},
        {"log_odds": None},
        {"columns": ["b", "a", "c"]},
        {"columns": ["a", "b", "z"]},
        {"center": [0, 0, 0]},
        {"scale": [1, 1, 1]},
        {"means": [9, 9, 9]},
        {"classes": ["yes", "no"]},
        {"classes": None},
        {"surrogate": "one_vs_one"},
        {"source": {"label": "label", "width": 4}, "columns": ["a", "b", "c"]},
        {"loss": "exponential", "log_odds": 2},
        {"penalty": {"l1": 0, "l2": 2}},
    ],
    ids=str,
)
def test_an_edited_model_is_not_the_fits(run, changes):
    TABLE[["label", "a", "b", "c"]].to_csv("data.csv", index=False)
    run("fit data.csv --loss logistic --model model.json --certificate proof.json")
    run(VERIFY)
    edit(**changes)
    assert "Invalid" in run(VERIFY, 1)


def test_a_surrogate_with_other_probabilities_is_not_the_fits(run):
    run("fit levels.csv --loss logistic --model model.json --certificate proof.json")
    before = run("predict model.json levels.csv --proba")
    edit(surrogate="weston_watkins")
    assert run("predict model.json levels.csv --proba") != before
    assert "Invalid" in run("verify proof.json --model model.json --data levels.csv", 1)
    assert "Invalid" in run("verify proof.json --model model.json", 1)


@pytest.mark.parametrize("is_audit", [False, True])
@pytest.mark.parametrize("base", [0, 1])
def test_the_first_index_of_sparse_rows_is_tied(run, base, is_audit):
    dump_svmlight_file(ROWS, np.append(CASE.y, 0 * CASE.hidden), "data.svm", zero_based=not base)
    run("fit data.svm --unlabeled 0 --model model.json --certificate proof.json")
    if is_audit:
        run("audit model.json data.svm --certificate proof.json")
    run("verify proof.json --model model.json --data data.svm")
    edit(source={"index_base": 1 - base, "flags": {"unlabeled": "0"}})
    assert "Invalid" in run("verify proof.json --model model.json --data data.svm", 1)


@pytest.mark.parametrize(
    "changes", [{"log_odds": 3}, {"classes": ["yes", "no"]}, {"source": {"label": "label", "width": 4}}], ids=str
)
def test_an_edited_model_is_not_the_audits(run, changes):
    run("fit data.csv --loss logistic --model model.json")
    TABLE[["label", "a", "b", "c"]].to_csv("data.csv", index=False)
    run("audit model.json data.csv --certificate proof.json")
    run(VERIFY)
    edit(**changes)
    assert "Invalid" in run(VERIFY, 1)


def test_columns_without_a_header_are_tied(run):
    TABLE[["a", "label", "b", "c"]].to_csv("data.csv", index=False, header=False)
    run("fit data.csv --label 2 --model model.json --certificate proof.json")
    run(VERIFY)
    edit(source={"label": "1", "width": 4})
    assert "another label column" in run(f"{VERIFY} --label 2", 1)


def test_rows_from_standard_input_and_from_two_files_are_scored(run, monkeypatch):
    TABLE[:12].to_csv("data.csv", index=False)
    TABLE[12:][["c", "b", "a"]].to_csv("rest.csv", index=False)
    run("fit data.csv --unlabeled-file rest.csv --model model.json --certificate proof.json")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(Path("data.csv").read_bytes())))
    run("verify proof.json --model model.json --data - --unlabeled-file rest.csv")


def test_a_model_repeats_the_flags_of_its_fit(run):
    text = "1;2;3;4\n" + TABLE.fillna("später").to_csv(index=False, sep=";", decimal=",")
    Path("data.csv").write_text(text, encoding="cp1252")
    flags = "--encoding cp1252 --header-row 2 --decimal , --separator ; --unlabeled später"
    run(f"fit data.csv {flags} --model model.json --certificate proof.json --predictions fit.csv")
    assert run("predict model.json data.csv") == Path("fit.csv").read_text()
    assert "--header-row 2 --unlabeled 'später'" in run(VERIFY)
    run("audit model.json data.csv")
    assert "--encoding" in run("predict model.json data.csv --encoding utf-8", 2)
    for damaged in ({"header_row": "2"}, {"ignore": "a"}, ["sheet"]):
        edit(source={"label": "label", "flags": damaged})
        assert "damaged model file" in run("predict model.json data.csv", 2)


def test_the_sample_of_version_3_reads_with_its_flags(run):
    Path("new.csv").write_text("age;town\n30;Köln\n", encoding="cp1252")
    assert run(f"predict {SAMPLES / 'model-v3.json'} new.csv") == "prediction\nno\n"


def test_a_fit_of_the_first_release_keeps_its_id_its_marks_and_its_marker(run):
    model, proof, rows = (SAMPLES / "with-an-id" / name for name in ("model-v1.json", "fit-v1.json", "rows.csv"))
    scores = pd.read_csv(io.StringIO(run(f"predict {model} {rows} --scores")))["score"]
    assert scores[[0, 5]].tolist() == pytest.approx([-0.674056737455777, 0.6542371347333653], rel=1e-14)
    for tied in ("", f"--model {model}"):
        assert "read with --unlabeled '0'" in run(f"verify {proof} --data {rows} {tied}")
    Path("total.csv").write_text(rows.read_text() + "Total;1;\n")
    assert "solve again" in run(f"verify {proof} --data total.csv", 1)


def test_weights_that_name_an_id_keep_it(run):
    TABLE.assign(id=range(len(TABLE))).to_csv("data.csv", index=False)
    Path("w.json").write_text(json.dumps({"a": 1, "b": 1, "c": 1, "id": 1, "intercept": 0}))
    assert run("audit w.json data.csv --units raw --json", 3)["columns"] == ["a", "b", "c", "id"]
