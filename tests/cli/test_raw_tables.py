"""From a table with categories and missing cells to a saved model, its probabilities, and checks of it."""

import csv
import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import cvxssl
from cvxssl import CvxsslWarning, InputError
from cvxssl.cli import main
from cvxssl.model.surrogates import SURROGATES

SAMPLES = Path(__file__).parents[1] / "samples"
FIT = "fit data.csv --ignore id --model model.json"
rng = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "id": [f"{k:03}" for k in range(45)],
        "age": np.where(rng.random(45) < 0.2, np.nan, rng.normal(40, 9, 45).round(1)),
        "town": pd.Series(rng.choice(["Delft", "Köln", "Lyon"], 45)).mask(rng.random(45) < 0.1),
        "size": np.tile([-1, 1, 0], 15) + rng.normal(size=45).round(2) * np.repeat([1, 3, 3], 15),
        "label": ["no", "yes", "no"] * 5 + [None] * 30,
    }
)
STEPS = make_column_transformer(
    (SimpleImputer(), ["age"]), (OneHotEncoder(handle_unknown="ignore"), ["town"]), (SimpleImputer(), ["size"])
)
FEATURES = make_pipeline(STEPS, StandardScaler()).fit(TABLE)


@pytest.fixture
def run(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    TABLE.to_csv("data.csv", index=False)

    def run(command, status=0):
        found, (out, err) = main(command.split()), capfd.readouterr()
        assert found == status, out + err
        return out + err

    return run


def rewrite(change, path="model.json"):
    document = json.loads(Path(path).read_text(encoding="utf-8"))
    change(document)
    Path("changed.json").write_text(json.dumps(document))


def test_a_saved_model_gives_the_probabilities_of_a_scikit_learn_pipeline(run):
    report = run(f"{FIT} --loss logistic")
    assert "One-hot encoded: 'town' (4 categories" in report and "column's mean: 'age'" in report
    theirs = LogisticRegression(C=0.5, tol=1e-12).fit(FEATURES.transform(TABLE[:15]), TABLE["label"][:15])
    expected, model = theirs.predict_proba(FEATURES.transform(TABLE)), cvxssl.load_model("model.json")
    raw = TABLE[["age", "town", "size"]]
    for rows in (TABLE.iloc[:, ::-1], raw.convert_dtypes(), raw.astype(object).fillna("?").astype(str)):
        assert model.predict_proba(rows) == pytest.approx(expected, abs=1e-6)
    for rows in (raw.astype({"town": "category"}), raw.to_numpy(), raw.to_numpy().tolist()):
        assert np.array_equal(model.predict_proba(rows), model.predict_proba(TABLE))
    header, *rows = csv.reader(io.StringIO(run("predict model.json data.csv --scores --proba --keep id")))
    assert header == ["id", "prediction", "proba_no", "proba_yes", "score"]
    parts = TABLE["id"], model.predict(TABLE), *model.predict_proba(TABLE).T, model.decision_function(TABLE)
    assert rows == [list(map(str, row)) for row in zip(*parts, strict=True)]

    new = TABLE[:3].assign(town=["Oslo", "Lyon", "Oslo"], size=[1, np.nan, 2])
    with pytest.warns(CvxsslWarning) as caught:
        assert model.predict_proba(new) == pytest.approx(theirs.predict_proba(FEATURES.transform(new)), abs=1e-6)
    new.to_csv("new.csv", index=False)
    printed = run("predict model.json new.csv")
    for message, warning in zip(("never saw the category 'Oslo'", "'size' has 1 missing"), caught, strict=True):
        assert message in str(warning.message) and message in printed
    for rows, message in (
        (TABLE.assign(age="old"), "'age' of X has 'old' in row 0"),
        (TABLE.assign(age=np.inf), "not a finite number"),
        (TABLE.drop(columns="town"), "lacks the model's column.* 'town'"),
        (FEATURES.transform(TABLE), "3 raw column"),
    ):
        with pytest.raises(InputError, match=message):
            model.predict(rows)


@pytest.mark.parametrize("flags", ["", "--no-standardize"])
def test_the_model_of_a_clean_table_fills_cells_too(run, flags):
    run(f"{FIT} --ignore age,town --loss logistic {flags}")
    assert json.loads(Path("model.json").read_text())["version"] == 3
    with pytest.warns(CvxsslWarning, match="had none in the fit"):
        filled, mean = cvxssl.load_model("model.json").predict_proba([[np.nan], [TABLE["size"].mean()]])
    assert filled == pytest.approx(mean)


def test_verify_accepts_only_the_rows_and_the_encoding_of_the_fit(run):
    assert "Improved" in run(f"{FIT} --certificate proof.json")
    assert "filled as the model does: 'age'" in run("verify proof.json --model model.json --data data.csv")
    assert "One-hot encoded: 'town'" in run("verify proof.json --data data.csv --ignore id")
    for table in (TABLE.fillna({"age": 40}), TABLE.fillna({"town": "Lyon"}), TABLE.replace("Lyon", "Oslo")):
        table.to_csv("other.csv", index=False)
        assert "not those of other.csv" in run("verify proof.json --model model.json --data other.csv", 1)

    def swap(document):
        document["encoding"][1]["categories"][:2] = ["Köln", "Delft"]
        document["columns"][1:3] = ["town_Köln", "town_Delft"]

    for change in (swap, lambda document: document["encoding"][0].update(fill=40)):
        rewrite(change)
        assert "not those of data.csv" in run("verify proof.json --model changed.json --data data.csv", 1)


def test_audit_judges_the_scores_that_the_model_gives(run):
    Path("fit.json").write_text(printed := run(f"{FIT} --json"))
    fit, model = json.loads(printed), cvxssl.load_model("model.json")
    (part := TABLE[:30]).to_csv("part.csv", index=False)  # Its own mean age is another.
    for weights in ("model.json", "fit.json"):
        audit = json.loads(run(f"audit {weights} data.csv --ignore id --json"))
        assert audit["is_safe"] and audit["fingerprint"] == fit["fingerprint"]
        audit = json.loads(run(f"audit {weights} part.csv --ignore id --json"))
        scores = (STEPS.transform(part) - audit["center"]) / audit["scale"] @ audit["coef"] + audit["intercept"]
        assert audit["converted"] and scores == pytest.approx(model.decision_function(part))
    run(f"{FIT} --ignore town")
    assert "no weight for the column(s) 'town'. Leave" in run("audit model.json data.csv --ignore id", 2)


def test_kept_cells_stay_as_they_are(run):
    run(FIT)
    ids = ["007", "1.50", "1e5", "", "NA", " a ", 'x,"y"\nz', "a\rb", "-7", "+1.5e-3", "-2,5", "-", "a-b"]
    formulas = ["-2+3", "-a_b", "+31 20 123", "=A1", " =A1", "@SUM(1)", "-1-1", "-1+cmd|' /C'!A0"]
    TABLE[: len(ids + formulas)].assign(id=ids + formulas).to_csv("new.csv", index=False, lineterminator="\r\n")
    printed = subprocess.check_output(
        [sys.executable, "-m", "cvxssl", "predict", "model.json", "new.csv", "--keep", "ID,3"]
    )
    header, *rows = csv.reader(io.StringIO(printed.decode(), newline=""))
    assert header == ["id", "town", "prediction"]
    assert [row[0] for row in rows] == [*ids, *(f"'{formula}" for formula in formulas)]
    assert "no column 'z' for --keep" in run("predict model.json new.csv --keep z", 2)
    assert "gives no probabilities" in run("predict model.json new.csv --proba", 2)
    TABLE.assign(score=1).to_csv("new.csv", index=False)
    assert "2 columns named 'score'" in run("predict model.json new.csv --keep score --scores", 2)


def test_a_kept_id_is_no_feature_of_a_model_without_names(run):
    cvxssl.LinearModel([[1, 0], [0, 1], [1, 1]], classes=list("abc"), surrogate="one_vs_one").save("model.json")
    Path("new.csv").write_text("id,u,v\n09,2,3\n")
    printed = run("predict model.json new.csv --keep id --scores")
    assert printed.startswith("id,prediction,score_a_vs_b,score_a_vs_c,score_b_vs_c\n09,a,2.0,3.0,5.0\n")


@pytest.mark.parametrize("name", [*SURROGATES, "costs"])
@pytest.mark.parametrize("loss", ["logistic", "exponential", "quadratic"])
def test_a_model_has_probabilities_where_the_estimator_has(tmp_path, name, loss):
    rule, X, y = SURROGATES.get(name), FEATURES.transform(TABLE[:15]), np.arange(15) % (2 if name == "binary" else 3)
    kind = cvxssl.PessimisticClassifier if rule and not rule.is_ordinal else cvxssl.PessimisticOrdinalClassifier
    surrogate = name if rule else cvxssl.CostSensitive([[0, 1, 5], [1, 0, 1], [2, 1, 0]])
    estimator = kind(loss if not rule or rule.takes_loss else "quadratic", surrogate=surrogate, method="newton")
    expected = hasattr(estimator, "predict_proba")
    settings = {"loss": loss if not rule or rule.takes_loss else None, "surrogate": surrogate}
    model = cvxssl.Problem(X, y, penalty=cvxssl.L2(1), **settings).supervised()
    model.save(tmp_path / "model.json")
    for each in (model, cvxssl.load_model(tmp_path / "model.json")):
        assert hasattr(each, "predict_proba") == expected
    if expected:
        assert np.array_equal(each.predict_proba(X), model.predict_proba(X))
        assert each.predict_proba(X) == pytest.approx(estimator.fit(X, y).predict_proba(X), abs=1e-9)


def test_the_sample_of_version_2_opens_whole(tmp_path):
    model = cvxssl.load_model(SAMPLES / "model-v2.json")
    rows = [[30, "Köln"], [None, None]]
    assert model.decision_function(rows).tolist() == [-0.5 + 1 - 2 - 3 + 0.25, 0.5 - 1 - 2 + 3 + 0.25]
    assert model.predict_proba(rows)[1, 1] == pytest.approx(1 / (1 + np.exp(-0.75)))
    model.save(tmp_path / "again.json")
    stored = json.loads((SAMPLES / "model-v2.json").read_bytes())
    assert json.loads((tmp_path / "again.json").read_bytes()).items() >= (stored | {"version": 3}).items()


@pytest.mark.parametrize(
    "change",
    [
        lambda d: d.update(encoding=None),
        lambda d: d.update(log_odds=-1),
        lambda d: d["encoding"].pop(),
        lambda d: d["encoding"][0].update(fill=None),
        lambda d: d["encoding"][0].update(fill=10**400),
        lambda d: d["encoding"][1].update(categories="abc"),
        lambda d: d["encoding"][1]["categories"].reverse(),
    ],
)
def test_a_damaged_encoding_is_refused(run, change):
    rewrite(change, SAMPLES / "model-v2.json")
    assert "damaged model file" in run("predict changed.json data.csv", 2)


def test_the_changed_rows_are_marked_among_the_predictions(run):
    TABLE.sample(frac=1, random_state=0).to_csv("data.csv", index=False)
    answer = json.loads(run(f"{FIT} --share yes=0.5:0.9 --json --predictions out.csv --changed"))
    table, out = pd.read_csv("data.csv"), pd.read_csv("out.csv")
    features, baseline = FEATURES.transform(table), answer["baseline"]
    scores = features @ np.ravel(baseline["coef"]) + baseline["intercept"]
    assert list(out["baseline"]) == list(np.where(scores > 0, "yes", "no"))
    differs = (out["prediction"] != out["baseline"]) & table["label"].isna()
    assert list(out["changed"]) == list(differs)
    assert 0 < differs.sum() == answer["changed"]
    assert -answer["changed"] <= answer["error_change"][0] <= answer["error_change"][1] <= answer["changed"]
    assert "--predictions" in run(f"{FIT} --changed", status=2)


def test_compare_says_what_it_encoded(run):
    TABLE.assign(label=["no", "yes", "no"] * 15).to_csv("data.csv", index=False)
    command = "compare data.csv --ignore id --repeats 1 --folds 2 --n-labeled 8 --method pessimistic"
    assert "One-hot encoded: 'town'" in run(command)
    assert '"encoding": [' in run(f"{command} --json")


def test_a_model_without_classes_may_predict_other_labels(run):
    run(f"{FIT} --certificate proof.json")
    rewrite(lambda document: document.update(classes=None))
    assert "names no classes" in run("verify proof.json --model changed.json")
    assert "names no classes" not in run("verify proof.json --model model.json")
    assert "other labels" in run("verify proof.json --model changed.json --data data.csv", 1)
