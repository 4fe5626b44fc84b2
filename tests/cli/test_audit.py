"""``cvxssl audit``: files as people save them, and verdicts checked on the raw rows by hand."""

import csv
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import dump_svmlight_file
from sklearn.linear_model import Ridge

import cvxssl
from cvxssl.cli import main

rng = np.random.default_rng(0)
SIGNS, KNOWN, NAMES = np.tile([-1, 1], 20), np.arange(40) % 4 < 1 + (np.arange(40) < 20), ["age", "dose", "mass"]
X = (rng.standard_normal((40, 3)) + np.outer(SIGNS, [2, 0, 0])) * [1, 100, 0.01] + [40, 500, 0]
X[~KNOWN, 0] += 4 * SIGNS[~KNOWN]
Z = (X - X.mean(0)) / X.std(0)
COEF, INTERCEPT = np.array([0.25, -0.0015, 3.5]), -7.5
W = np.append(COEF, INTERCEPT)


def by_hand(scores, coef, features=Z):
    """The worst case of some scores against scikit-learn's ridge fit, and the worst signs."""
    ridge = Ridge(alpha=1).fit(features[KNOWN], SIGNS[KNOWN])
    deltas = {sign: (sign - scores) ** 2 - (sign - ridge.predict(features)) ** 2 for sign in (-1, 1)}
    signs = np.where(KNOWN, SIGNS, np.where(deltas[1] > deltas[-1], 1, -1))
    return np.where(signs > 0, deltas[1], deltas[-1]).sum() + coef @ coef - ridge.coef_ @ ridge.coef_, signs[~KNOWN]


WORST, WORST_SIGNS = by_hand(X @ COEF + INTERCEPT, COEF * X.std(0))


def save(name, rows=X, labels=None, names=NAMES):
    labels = np.where(SIGNS > 0, "sick", "healthy") if labels is None else labels
    pd.DataFrame(rows, columns=names).assign(label=np.where(KNOWN, labels, "")).to_csv(name, index=False)


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs a line, and returns its JSON, its text, or its error. By default any verdict will do."""
    monkeypatch.chdir(tmp_path)
    save("data.csv")

    def run(line, status=None):
        found, (out, err) = main(line.split()), capsys.readouterr()
        assert found in ((0, 3) if status is None else (status,)), err
        return err if status == 2 else json.loads(out) if "--json" in line else " ".join(out.split())

    return run


def text(content):
    return lambda name: Path(name).write_text(content, encoding="utf-8")


SERIES = pd.Series(W, [*NAMES, "intercept"])
FORMS = {
    "savetxt": (lambda name: np.savetxt(name, W, header="weights"), "last"),
    "one row": (lambda name: np.savetxt(name, [np.roll(W, 1)], delimiter=","), "first"),
    "spaces": (text("  0.25   -0.0015  3.5 -7.5 \n"), "last"),
    "w.npy": (lambda name: np.save(name, W), "last"),
    "series": (SERIES.iloc[::-1].to_csv, None),
    "numbered series": (pd.Series(W).to_csv, "last"),
    "frame": (SERIES.to_frame().T.to_csv, None),
    "numbered frame": (lambda name: pd.DataFrame([W]).to_csv(name, index=False), "last"),
    "frame with a row name": (SERIES.to_frame("mine").T.to_csv, None),
    "printed series": (text(SERIES.to_string()), None),
    "R": (text('"","x"\n"(Intercept)",-7.5\n"age",0.25\n"dose",-0.0015\n"mass",3.5\n'), None),
    "R table": (text('"x"\n"(Intercept)" -7.5\n"age" 0.25\n"dose" -0.0015\n"mass" 3.5\n'), None),
    "spreadsheet": (
        text("\ufeffMy fit\r\n\r\nName;Weight;\r\nAge;0,25;\r\nDose;−0,0015;\r\nMass;3,5;\r\nConst;-7,5;\r\n"),
        None,
    ),
    "names second": (text("weight,name,note\n0.25,age,\n-0.0015,dose,\n3.5,mass,\n-7.5,intercept,\n"), None),
    "list": (text(json.dumps(W.tolist())), "last"),
    "scikit-learn": (text(json.dumps({"coef_": [COEF.tolist()], "intercept_": [INTERCEPT]})), None),
    "named": (text(SERIES.to_json()), None),
    "named coef": (text(json.dumps({"coef": SERIES[:3].iloc[::-1].to_dict(), "bias": INTERCEPT})), None),
}


@pytest.mark.parametrize("form", FORMS)
def test_plain_weights_in_raw_units(cli, form):
    (write, place), name = FORMS[form], form.replace(" ", "_")
    write(name)
    answer = cli(f"audit {name} data.csv --units raw --json" + f" --intercept {place}" * bool(place))
    assert answer["worst_case"] == pytest.approx(WORST, rel=1e-9)
    assert answer["is_safe"] is False and answer["converted"]
    assert answer["labels"] == np.where(WORST_SIGNS > 0, "sick", "healthy").tolist()


def test_units_are_never_guessed(cli):
    SERIES.to_csv("w.csv")
    assert "--units raw" in cli("audit w.csv data.csv", 2)
    scaled = cli("audit w.csv data.csv --units standardized --json")
    assert scaled["worst_case"] == pytest.approx(by_hand(Z @ COEF + INTERCEPT, COEF)[0]) and not scaled["converted"]
    unscaled = cli("audit w.csv data.csv --no-standardize --json")
    assert unscaled["worst_case"] == pytest.approx(by_hand(X @ COEF + INTERCEPT, COEF, X)[0])
    cvxssl.LinearModel(COEF, INTERCEPT).save("model.json")
    assert cli("audit model.json data.csv --json")["worst_case"] == pytest.approx(WORST)
    assert cli("audit model.json data.csv --units standardized --json")["worst_case"] == scaled["worst_case"]
    assert "leave out one" in cli("audit w.csv data.csv --no-standardize --units standardized", 2)


def test_the_report_and_the_file_show_the_worst_labeling(cli):
    save("data.csv", labels=np.where(SIGNS > 0, "sick", "=healthy"))
    SERIES.to_csv("w.csv")
    report = cli("audit w.csv data.csv --units raw --labeling worst.csv")
    assert (
        "Not safe" in report
        and f"{(WORST_SIGNS > 0).sum()} × 'sick'" in report
        and "positive score means 'sick'" in report
    )
    with open("worst.csv", newline="") as stream:
        rows = [(int(row["row"]), row["label"]) for row in csv.DictReader(stream)]
    assert rows == list(zip(np.flatnonzero(~KNOWN) + 1, np.where(WORST_SIGNS > 0, "sick", "'=healthy"), strict=True))
    assert "would overwrite" in cli("audit w.csv data.csv --units raw --labeling w.csv", 2)


@pytest.mark.parametrize(
    "options", ["", "--no-standardize", "--loss hinge --share sick=0.1:0.2", "--classes sick,healthy"]
)
def test_our_own_fit_is_judged_bit_for_bit(cli, options):
    fit = cli(f"fit data.csv --model model.json --json {options}")
    Path("fit.json").write_text(json.dumps(fit))
    for name in ("model.json", "fit.json"):
        answer = cli(f"audit {name} data.csv --json {'--share sick=0.1:0.2' * ('--share' in options)}")
        assert fit["improved"] and answer["is_safe"] and not answer["converted"]
        assert answer["coef"] == fit["coef"] and answer["worst_case"] == pytest.approx(fit["upper"], rel=1e-6)


@pytest.mark.parametrize(
    ("fitted", "features", "judged"),
    [("", Z, ""), ("--no-standardize", Z, "--standardize"), ("", X, "--no-standardize")],
)
def test_a_model_from_other_rows_keeps_its_scores(cli, fitted, features, judged):
    save("other.csv", (X * [1.1, 0.5, 2] + [1, 20, 0])[:, ::-1], names=NAMES[::-1])
    cli(f"fit other.csv --model model.json {fitted}")
    scores = cvxssl.load_model("model.json").decision_function(pd.DataFrame(X, columns=NAMES))
    answer = cli(f"audit model.json data.csv --json {judged}")
    assert features @ answer["coef"] + answer["intercept"] == pytest.approx(scores, abs=1e-10)
    assert answer["worst_case"] == pytest.approx(by_hand(scores, np.array(answer["coef"]), features)[0])


@pytest.mark.parametrize("surrogate", ["one_vs_rest", "lee_lin_wahba", "all_threshold", "least_absolute_error"])
def test_more_classes_keep_their_predictions_in_other_units(cli, surrogate):
    save("data.csv", labels=np.array(["low", "mid", "high"])[np.digitize(X[:, 0], [38, 41.5])])
    cli(f"fit data.csv --surrogate {surrogate} --classes low,mid,high --no-standardize --model model.json")
    model, answer = cvxssl.load_model("model.json"), cli("audit model.json data.csv --standardize --json")
    assert answer["converted"] and answer["surrogate"] == surrogate and answer["classes"] == ["low", "mid", "high"]
    shifts = [
        0 if thresholds is None else np.array(thresholds)[:, None]
        for thresholds in (answer["thresholds"], model.thresholds)
    ]
    scores = Z @ np.transpose(answer["coef"]) + answer["intercept"]
    assert scores - shifts[0] == pytest.approx(model.decision_function(X) - shifts[1], abs=1e-9)


def test_a_table_with_a_score_for_each_class(cli):
    save("data.csv", labels=np.array(["a", "b", "c"])[np.digitize(X[:, 0], [38, 41.5])])
    table = pd.DataFrame(np.arange(12).reshape(3, 4) / 8, list("abc"), [*NAMES, "intercept"])
    for frame in (table, table.T):
        frame.to_csv("w.csv")
        answer = cli("audit w.csv data.csv --no-standardize --json")
        assert np.array_equal(np.column_stack([answer["coef"], answer["intercept"]]), table)
        assert "its classes are 'a', 'b', 'c'" in cli("audit w.csv data.csv --no-standardize --classes c,b,a", 2)


def test_sparse_rows_are_scaled_but_not_centred(cli):
    dump_svmlight_file(X, SIGNS * KNOWN, "data.svm")
    np.savetxt("w.txt", W)
    answer = cli("audit w.txt data.svm --unlabeled 0 --units raw --intercept last --json")
    assert answer["worst_case"] == pytest.approx(WORST, rel=1e-7)


def test_rounding_in_a_conversion_decides_nothing(cli):
    baseline = cli("fit data.csv --json")["baseline"]
    raw = baseline["coef"] / X.std(0)
    np.savetxt("w.txt", np.append(raw, baseline["intercept"] - raw @ X.mean(0)))
    answer = cli("audit w.txt data.csv --units raw --intercept last --json", 3)
    assert (
        answer["is_safe"] is None and "could decide its sign" in answer["report"] and abs(answer["worst_case"]) < 1e-10
    )


def test_a_loss_of_the_size_of_rounding_is_called_that(cli):
    baseline = cli("fit data.csv --json")["baseline"]
    weights = np.append(baseline["coef"], baseline["intercept"] + 1e-14)
    pd.Series(weights, [*NAMES, "intercept"]).to_csv("w.csv")
    report = cli("audit w.csv data.csv --units standardized")
    assert "Not safe" not in report and "is the baseline, the supervised fit, to rounding" in report


def test_other_classes_and_settings_do_not_pass_silently(cli):
    Path("fit.json").write_text(json.dumps(cli("fit data.csv --loss huber --model model.json --json")))
    assert cli("audit fit.json data.csv", 0).startswith("huber loss")
    assert "in this order" in cli("audit model.json data.csv --classes sick,healthy", 2)
    assert "leave out --units" in cli("audit model.json data.csv --units raw", 2)
    save("data.csv", labels=(SIGNS > 0).astype(int))
    cli("audit model.json data.csv", 2)
    cli("fit data.csv --model model.json")
    assert "in this order" in cli("audit model.json data.csv --classes 1,0", 2)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("1\n2\n3\n4\n", "", "--intercept first"),
        ("1\n2\n3\n", "", "--intercept none"),
        ("0.1x\n2\n3\n4\n", "--intercept last", "needs 3 and an intercept"),
        ("1\n2\n3\n4\n", "--intercept none", "needs 3"),
        ("1\nnan\n3\n4\n", "--intercept last", "row 2, column 1: a number is missing"),
        ("0,5\n1,5\n2,5\n3,5\n", "--intercept last", "one number or two"),
        ("age,1\ndose,2\nintercept,3\n", "", "no weight for the column(s) 'mass'"),
        ("age,1\ndose,2\nmass,3\nheight,4\n", "", "'height', which are not among"),
        ("age,1\ndose,2\nmass,3\nage,4\n", "", "occurs twice"),
        ("age,1\ndose,2,5\nmass,3\n", "", "row 2"),
        ("name,weight\nage,n/a\ndose,2\n", "", "row 2, column 'weight': a number is missing"),
        ("hello\n", "", "is not a finite number"),
        ('{"coef": [1, 2, 3], "b0": 4}', "", "names no intercept"),
        ('{"coef": [1, 2, 3], "intercept": NaN}', "", "NaN"),
        ('{"coef": [1, 2, 3], "intercept": 1, "scale": [1, 2, 3]}', "", "both center and scale"),
        ('{"coef": [1, 2, 3], "thresholds": [0]}', "", "threshold"),
        ('{"coef": [1, 2', "", "not valid JSON"),
        ('{"format": "cvxssl-certificate"}', "", "not a model file"),
        ("[1, 1e308, 3, 4]", "--intercept last", "too large"),
    ],
)
def test_doubtful_files_are_refused(cli, content, options, message):
    Path("w").write_text(content)
    assert message in cli(f"audit w data.csv --units raw {options}", 2)


def test_scores_are_not_judged_under_another_rule(cli):
    fit = cli("fit data.csv --surrogate one_vs_one --model model.json --json")
    assert cli("audit model.json data.csv --json")["is_safe"]
    assert "mean something else" in cli("audit model.json data.csv --surrogate binary", 2)
    Path("w").write_text(json.dumps([*fit["coef"], fit["intercept"]]))
    report = cli("audit w data.csv --units standardized --intercept last --surrogate one_vs_one")
    assert fit["coef"][0] < 0 and "positive score means 'healthy'" in report


def test_a_label_does_not_change_sides(cli):
    save("data.csv", labels=(SIGNS > 0).astype(int))
    cli("fit data.csv --model model.json")
    save("data.csv", labels=1 + (SIGNS > 0))
    assert "its classes are 0, 1" in cli("audit model.json data.csv", 2)
    cvxssl.LinearModel(COEF, INTERCEPT).save("model.json")
    assert "positive score means 2" in cli("audit model.json data.csv")


@pytest.mark.parametrize("key", ["columns", "feature_names_in_", "feature_names", "features", "names"])
def test_names_in_json_decide_the_order(cli, key):
    Path("w").write_text(json.dumps({"coef_": COEF[::-1].tolist(), "intercept_": INTERCEPT, key: NAMES[::-1]}))
    assert cli("audit w data.csv --units raw --json")["worst_case"] == pytest.approx(WORST)


def test_numbers_as_headings_name_the_classes(cli):
    save("data.csv", labels=1 + np.digitize(X[:, 0], [38, 41.5]))
    pd.DataFrame(np.arange(12).reshape(4, 3) / 8, [*NAMES, "intercept"], [3, 1, 2]).to_csv("w.csv")
    assert "in this order" in cli("audit w.csv data.csv --no-standardize", 2)
    assert "does not name" not in cli("audit w.csv data.csv --no-standardize --classes 3,1,2")


@pytest.mark.parametrize("scaling", ["--units raw", "--units standardized", "--no-standardize"])
def test_a_certificate_is_tied_to_plain_weights_and_to_the_file(cli, capsys, scaling):
    np.savetxt("w.txt", W)
    np.savetxt("other.txt", W * [1, 1, 1, 1 + 1e-9])
    save("shifted.csv", X + np.eye(40, 3))
    cli(f"audit w.txt data.csv {scaling} --intercept last --certificate audit.json")
    reading = [*scaling.removeprefix("--no-standardize").split(), "--intercept", "last"]
    for weights, data, status, words in [
        ("w.txt", "data.csv", 3, "The model is NOT safe."),
        ("other.txt", "data.csv", 1, "other weights"),
        ("w.txt", "shifted.csv", 1, "not those of shifted.csv"),
    ]:
        assert main(["verify", "audit.json", "--model", weights, "--data", data, *reading]) == status
        assert words in capsys.readouterr().out


def test_a_certificate_is_tied_to_a_model_that_was_scaled_on_other_rows(cli, capsys):
    save("other.csv", X * 1.5)
    for data, status, verdict in [("data.csv", 0, "The model is safe."), ("other.csv", 3, "The model is NOT safe.")]:
        cli(f"fit {data} --model model.json")
        cli("audit model.json data.csv --certificate audit.json", status)
        cli("verify audit.json", status)
        assert main(["verify", "audit.json", "--model", "model.json", "--data", "data.csv"]) == status
        assert verdict in capsys.readouterr().out


def test_verify_says_that_plain_weights_are_converted_and_need_the_data(cli):
    np.savetxt("w.txt", W)
    cli("audit w.txt data.csv --units raw --intercept last --certificate audit.json")
    assert "were converted" in cli("verify audit.json --model w.txt --data data.csv --units raw --intercept last")
    assert "with --data" in cli("verify audit.json --model w.txt", 2)
