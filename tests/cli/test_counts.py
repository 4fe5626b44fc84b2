"""--counts states the same problem as a ClassTable, however the file was saved, and --safe-labels saves its labels."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cvxssl
from cvxssl.cli import main

X = np.array([-1.0, 1.0, -4.0, -3.0, -2.0, -1.0, 1.0, 2.0, 0.5])
WARDS = ["01", "03", "01", "01", "01", "02", "02", "02", ""]
CLEAN = "ward,no,yes\n01,0,3\n02,1,2\n"
FIT = "fit data.csv --ignore ward --no-standardize"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data().to_csv("data.csv", index=False)
    Path("counts.csv").write_text(CLEAN)


def data(classes=("no", "yes")):
    return pd.DataFrame({"ward": WARDS, "x": X, "label": [*classes, *[""] * 7]})


def in_python(classes=("no", "yes")):
    counts = pd.DataFrame([[0, 3], [1, 2]], ["01", "02"], classes)
    table = cvxssl.ClassTable([ward or None for ward in WARDS[2:]], counts)
    return cvxssl.Problem(X[:2, None], classes, X[2:, None], penalty=cvxssl.L2(1), knowledge=table)


def answer(command, capsys):
    assert main([*command.split(), "--json"]) == 0, capsys.readouterr().err
    return json.loads(capsys.readouterr().out)


def error(command, capsys):
    assert main(command.split()) == 2
    return capsys.readouterr().err


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeffWard;Yes;No\r\n02;2;1\r\n01;3;0\r\n",
        "ward,no,yes\n1,0,3\n2,1,2\n",
        "ward,no,yes\n01,0.0,3.0\n02,1.0,2.0\n03,0,0\n",
        "ward,no,yes,Total\n01,,3,3\n02,1,2,3\nTotal,1,5,6\n",
        "Cases by ward\n\n,ward,no,yes\n, 01 , 0 , 3\n\n,02,1,2\n",
    ],
)
def test_each_way_to_save_the_table_states_the_same_problem(text, capsys):
    Path("counts.csv").write_text(text, encoding="utf-8")
    assert answer(f"{FIT} --counts counts.csv", capsys)["fingerprint"] == in_python().fingerprint


def test_flags_for_the_layout_of_the_data_do_not_hold_for_the_table(capsys):
    Path("data.csv").write_text("x:x:x\n" + data().to_csv(index=False, sep=":"))
    fit = answer(f"{FIT} --counts counts.csv --separator : --header-row 2", capsys)
    assert fit["fingerprint"] == in_python().fingerprint


def test_a_header_of_numbers_is_a_header(capsys):
    data((0, 1)).to_csv("data.csv", index=False, header=False)
    Path("counts.csv").write_text("1,1,0\n1,3,0\n2,2,1\n")
    fit = answer("fit data.csv --header-row 0 --ignore 1 --no-standardize --counts counts.csv", capsys)
    assert fit["fingerprint"] == in_python((0, 1)).fingerprint


def test_groups_that_look_alike_stay_apart(capsys):
    data().replace({"ward": {"02": "1"}}).to_csv("data.csv", index=False)
    Path("counts.csv").write_text("ward,no,yes\n1,1,2\n01,0,3\n")
    assert answer(f"{FIT} --counts counts.csv", capsys)["fingerprint"] == in_python().fingerprint


def test_the_groups_of_an_unlabeled_file_count(capsys):
    data()[:4].to_csv("data.csv", index=False)
    data()[4:][["x", "ward"]].to_parquet("rest.parquet", index=False)
    fit = answer(f"{FIT} --unlabeled-file rest.parquet --counts counts.csv", capsys)
    assert fit["fingerprint"] == in_python().fingerprint


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("site,no,yes\n01,0,3\n02,1,2\n", "the first header cell, 'site', must name one column of data.csv"),
        (",no,yes\n01,0,3\n02,1,2\n", "the header must name a column of the data"),
        ("01,0,3\n02,1,2\n", "the first header cell, '01'"),
        ("ward,no,maybe\n01,0,3\n02,1,2\n", "column 'maybe' is not among the classes"),
        ("ward,no,NO\n01,0,3\n02,1,2\n", "the class 'no' twice"),
        (CLEAN + "02,1,2\n", "the group '02' twice"),
        (CLEAN + "03,0,1\n", "the group '03', but no unlabeled row has"),
        (CLEAN + ",1,5\n", "row 4, column 'ward': the group has no name"),
        ("ward,no,yes\n01,0,3\n", "no row for the group '02'"),
        ("ward,no,yes\n01,1,3\n02,1,2\n", "group '01' sum to 4, but it has 3 unlabeled rows"),
        ("ward,no,yes\n01,0,3\n02,,2\n", "group '02' sum to 2, but it has 3 unlabeled rows"),
        ("ward,no,yes\n01,-1,4\n02,1,2\n", "the group '01' and the class 'no' must be a whole number"),
        ("ward,no,yes\n01,0,3\n02,<5,2\n", "row 3, column 'no': '<5' is not a finite number"),
    ],
)
def test_an_error_names_the_file_and_the_cell(text, message, capsys):
    Path("counts.csv").write_text(text)
    printed = error(f"{FIT} --counts counts.csv", capsys)
    assert "counts.csv" in printed
    assert message in printed


def test_safe_labels_are_saved_with_their_rows(capsys):
    fit = answer(f"{FIT} --counts counts.csv --safe-labels labels.csv", capsys)
    assert fit["safe_labels"] == {"changed": 3, "error_change": [-3, -3]}
    assert "exactly 3 fewer" in " ".join(fit["report"].split())
    saved = pd.read_csv("labels.csv")
    assert saved["row"].tolist() == list(range(3, 10))
    assert saved["label"].tolist() == ["yes", "yes", "yes", "no", "yes", "yes", "yes"]
    assert saved["baseline"].tolist() == ["no", "no", "no", "no", "yes", "yes", "yes"]


def test_several_tables_and_a_certificate(capsys):
    data().assign(side=np.where(X < 0, "left", "right")).to_csv("data.csv", index=False)
    Path("sides.csv").write_text("side,no,yes\nleft,1,3\nright,0,3\n")
    flags = "--counts counts.csv --counts sides.csv --ignore ward"
    fit = answer(f"fit data.csv {flags} --model model.json --certificate proof.json", capsys)
    assert "in 2 groups by 'side', exactly" in fit["report"]
    assert main(["verify", "proof.json", "--model", "model.json", "--data", "data.csv"]) == 0
    capsys.readouterr()
    assert answer(f"audit model.json data.csv {flags}", capsys)["fingerprint"] == fit["fingerprint"]
    assert answer(f"oracle data.csv {flags}", capsys)["fingerprint"] == fit["fingerprint"]


@pytest.mark.parametrize("output", ["--safe-labels", "--predictions"])
def test_no_output_overwrites_the_table(output, capsys):
    assert "would overwrite an input" in error(f"{FIT} --counts counts.csv {output} counts.csv", capsys)
