"""A certificate can be tied to its data and its weights, and no report confuses two baselines."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import dump_svmlight_file
from support import generated, words

import cvxssl
from cvxssl.cli import main

DATA = [[1], [-1]], [1, -1], [[3]]


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def forged(data, baseline, keeps_excess, **settings):
    """A sound proof against another baseline, in a file that says that none was supplied."""
    solution = cvxssl.Problem(*data, baseline=baseline, **settings).solve()
    solution.certificate.save("forged.json")
    document = json.loads(Path("forged.json").read_text())
    document["problem"]["baseline"] = None
    if not keeps_excess:
        document["claim"]["supervised_excess"] = document["proof"]["supervised"] = None
    Path("forged.json").write_text(json.dumps(document))
    return solution.model


def test_the_recipe_holds_for_the_true_problem_and_model_alone():
    problem = cvxssl.Problem(*DATA, penalty=cvxssl.L2(1))
    solution = problem.solve()
    solution.certificate.save("fit.json")
    check = cvxssl.verify("fit.json", problem, solution.model)
    assert check.valid and "The model is safe" in check.claim and cvxssl.verify("fit.json", model=solution.model)
    assert (check.upper, check.lower) == (solution.upper, solution.lower)
    assert check.supervised_excess == solution.supervised_excess
    nearly = cvxssl.LinearModel(np.nextafter(solution.model.coef, 9), solution.model.intercept)
    turned = cvxssl.LinearModel(solution.model.coef, solution.model.intercept, classes=[1, -1])
    for model in (solution.baseline, nearly, turned):
        assert not cvxssl.verify("fit.json", problem, model) and not cvxssl.verify("fit.json", model=model)
    wrong = cvxssl.verify("fit.json", cvxssl.Problem(*DATA, penalty=cvxssl.L2(2)))
    assert "another problem" in wrong.reason and wrong.upper is None
    with pytest.raises(cvxssl.InputError, match="Problem"):
        cvxssl.verify("fit.json", solution.model)


@pytest.mark.parametrize("keeps_excess", [False, True])
def test_a_swapped_baseline_is_named_first_and_fails_the_recipe(keeps_excess):
    model = forged(DATA, cvxssl.LinearModel([-100.0]), keeps_excess, penalty=cvxssl.L2(1))
    problem, check = cvxssl.Problem(*DATA, penalty=cvxssl.L2(1)), cvxssl.verify("forged.json")
    assert check.valid and check.fingerprint == problem.fingerprint
    assert check.claim.startswith("The baseline is not shown to be the supervised fit") and "safe" not in str(check)
    assert "not the supervised fit" in cvxssl.verify("forged.json", problem, model).reason


def test_another_minimiser_of_r_is_not_the_supervised_fit():
    data = [[1, 0], [-1, 0]], [1, -1], [[0.5, 1]]
    forged(data, cvxssl.LinearModel([1.0, 50.0]), keeps_excess=True)
    assert cvxssl.verify("forged.json").supervised_excess < 1e-9
    assert "not the supervised fit" in cvxssl.verify("forged.json", cvxssl.Problem(*data)).reason


def test_the_oracle_says_that_it_is_not_about_a_supplied_baseline():
    baseline = cvxssl.LinearModel([-100.0])
    problem = cvxssl.Problem(*DATA, loss="hinge", penalty=cvxssl.L2(1), baseline=baseline)
    answer = problem.membership()
    assert answer.is_member and problem.solve().improved
    assert words(answer).index("not about the supplied baseline") < words(answer).index("is in C")
    assert "not about" not in words(problem.membership(baseline))
    answer.certificate.save("oracle.json")
    check = cvxssl.verify("oracle.json", problem)
    assert "Nothing is claimed about the baseline" in check.claim and check.upper is None
    assert "not about any model" in cvxssl.verify("oracle.json", problem, baseline).reason


@pytest.fixture
def cli(capsys):
    case = generated(3, n_features=3)
    labels = [*np.where(case.y > 0, "sick", "well"), *[""] * len(case.unlabeled)]
    frame = pd.DataFrame(np.vstack([case.X, case.unlabeled]) * 3.3 + 5, columns=["a", "b", "c"])

    def run(line, status=0):
        found, (out, err) = main(line.split()), capsys.readouterr()
        assert found == status, out + err
        return json.loads(out) if "--json" in line else " ".join(out.split())

    run.frame = frame.assign(label=labels)
    run.frame.to_csv("data.csv", index=False)
    return run


@pytest.mark.parametrize("flags", ["", "--no-standardize", "--loss hinge --share sick=0.1:0.3 --classes well,sick"])
def test_three_files_belong_together(cli, flags):
    fit = cli(f"fit data.csv --model model.json --certificate proof.json --json {flags}")
    for given in ("--model model.json", "--data data.csv", "--model model.json --data data.csv"):
        assert fit["fingerprint"] in cli(f"verify proof.json {given}")
    for command in ("fit", "oracle", "audit model.json"):
        assert cli(f"{command} data.csv --json {flags}")["fingerprint"] == fit["fingerprint"]
        assert fit["fingerprint"] in cli(f"{command} data.csv {flags}")
    cli(f"fit data.csv --model other.json --alpha 2 {flags}")
    assert "other weights" in cli("verify proof.json --model other.json --data data.csv", 1)
    frame = cli.frame
    changes = [
        frame[:-1],
        frame.assign(a=frame.a + (frame.index == 15)),
        frame.replace({"sick": "well", "well": "sick"}),
    ]
    for changed in [*changes, frame.replace("sick", "ill"), frame.drop(columns="b")]:
        changed.to_csv("changed.csv", index=False)
        for given in ("", "--model model.json"):
            assert "Invalid" in cli(f"verify proof.json --data changed.csv {given}", 1)
    cli("verify proof.json --data absent.csv", 2)


def test_a_model_names_its_columns_and_its_scaling_is_checked(cli):
    cli.frame.assign(note="some text").rename(columns={"label": "state"}).to_csv("data.csv", index=False)
    cli("fit data.csv --model model.json --certificate proof.json --ignore note --label state")
    cli("verify proof.json --model model.json --data data.csv")
    cli("verify proof.json --data data.csv --ignore note --label state")
    model = json.loads(Path("model.json").read_text())
    for change in ({"scale": [1, 2, 3]}, {"columns": ["b", "a", "c"]}, {"classes": ["well", "sick"]}):
        Path("edited.json").write_text(json.dumps(model | change))
        assert "Invalid" in cli("verify proof.json --model edited.json --data data.csv", 1)


def test_sparse_rows_are_matched(cli):
    case = generated(1)
    dump_svmlight_file(np.vstack([case.X, case.unlabeled]), np.append(case.y, 0 * case.hidden), "data.svm")
    cli("fit data.svm --unlabeled 0 --model model.json --certificate proof.json")
    cli("verify proof.json --model model.json --data data.svm")
    cli("verify proof.json --data data.svm --unlabeled 0")


def test_the_supervised_weights_in_another_order_are_called_the_baseline(cli):
    fit = cli("fit data.csv --json")
    weights = fit["baseline"] | {key: fit[key] for key in ("columns", "center", "scale", "classes")}
    weights["intercept"] = np.nextafter(weights["intercept"], 9)
    Path("weights.json").write_text(json.dumps(weights))
    cli.frame[["c", "a", "b", "label"]].to_csv("turned.csv", index=False)
    report = cli("audit weights.json turned.csv", 3)
    assert "is the baseline, the supervised fit, to rounding" in report and "Not safe" not in report


@pytest.mark.parametrize("command", ["fit", "oracle", "audit model.json"])
def test_standard_output_holds_the_json_alone(cli, command):
    cli("fit data.csv --model model.json")
    noisy = (
        "import ctypes, os, sys, cvxssl.cli, cvxssl.api.problem as p\n"
        "build = p.Problem.__init__\n"
        "def loud(*args, **settings):\n"
        "    print('Python'), os.write(1, b'system'), ctypes.CDLL(None).printf(b'buffered C')\n"
        "    build(*args, **settings)\n"
        "p.Problem.__init__ = loud\n"
        "sys.exit(cvxssl.cli.main(sys.argv[1:]))"
    )
    done = subprocess.run([sys.executable, "-c", noisy, *command.split(), "data.csv", "--json"], capture_output=True)
    assert json.loads(done.stdout)["n_labeled"] == 8
    assert all(text in done.stderr for text in (b"Python", b"system", b"buffered C"))


def test_a_solver_that_prints_does_not_spoil_the_json(tmp_path):
    """SCS talks when an outlier makes the exponential loss overflow."""
    Path("far.csv").write_text("x,label\n-1,a\n-2,a\n1,b\n2,b\n900,\n-3,\n1,\n")
    line = "fit far.csv --json --solver SCS --loss exponential --share b=0:0.1"
    done = subprocess.run([sys.executable, "-m", "cvxssl", *line.split()], capture_output=True)
    assert json.loads(done.stdout)["upper"] <= 0


@pytest.mark.parametrize(
    ("unlabeled", "settings"),
    [([[3]], {"sample_weight": 1e-12, "unlabeled_weight": 1e-12}), ([[1e5]], {})],
    ids=["tiny weights", "an outlier"],
)
def test_no_scale_lets_another_baseline_pass(unlabeled, settings):
    data = *DATA[:2], unlabeled
    model = forged(
        data,
        cvxssl.LinearModel(
            [
                1.0,
            ],
            0.5,
        ),
        True,
        **settings,
    )
    assert cvxssl.verify("forged.json").claim.startswith("The baseline is not shown")
    assert "not the supervised fit" in cvxssl.verify("forged.json", cvxssl.Problem(*data, **settings), model).reason


@pytest.mark.parametrize("classes", [(False, True), ("0", "1"), ("'=a", '"b"')])
def test_a_fit_in_python_matches_its_file_whatever_the_labels_are(cli, classes):
    frame, known = cli.frame, cli.frame["label"] != ""
    X, y = frame[["a", "b", "c"]], [classes[label == "well"] for label in frame["label"][known]]
    solution = cvxssl.Problem(X[known], y, X[~known], classes=classes, penalty=cvxssl.L2(1)).solve()
    solution.certificate.save("proof.json"), solution.model.save("model.json")
    cells = {"'=a": "''=a", '"b"': '"""b"""'}
    X.assign(label=[cells.get(label, str(label)) for label in y] + [""] * 12).to_csv("own.csv", index=False)
    cli("verify proof.json --model model.json --data own.csv")
