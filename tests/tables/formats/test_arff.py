"""ARFF and KEEL files give their rows and their schema."""

import numpy as np
import pytest
import scipy.io.arff
from reading import read

from cvxssl import InputError
from cvxssl.tables.files import table

HEADER = "% About\n@relation r\n@attribute 'a b' numeric\n@attribute c integer\n@attribute kind {x,'y z'}\n@data\n"
WEKA = HEADER + "0.1,2.5,x\n% a comment\n\n1e-300,0,'y z'\n5,6,?\n"
KEEL = (
    "@relation r\n@attribute Class{x, y}\n@attribute a real[0.0, 5.0]\n@attribute c integer [0, 6]\n"
    "@inputs a, c\n@outputs Class\n@data\nx, 0.1, 2.5\ny, 1e-300, 0\nunlabeled, 5, 6\n"
)
SAME = {
    "weka": WEKA,
    "windows": "\ufeff" + WEKA.replace("\n", "\r\n"),
    "capitals and tabs": WEKA.replace("@attribute ", "@ATTRIBUTE\t").replace("@data", "@DATA"),
    "spaces and remarks": WEKA.replace(",", " , ").replace("integer", "integer % of cases"),
    "tabs between values": WEKA.replace("0.1,2.5,x", "0.1\t2.5\tx"),
    "a comment after a row": WEKA.replace("0.1,2.5,x", "0.1,2.5,x % it's the first"),
    "a comma at the end": WEKA.replace("0.1,2.5,x", "0.1,2.5,x,"),
    "an escape": WEKA.replace("'y z'", '"y\\&z"'),
    "sparse": HEADER + "{0 0.1, 1 2.5}\n{0 1e-300, 2 'y z'}\n{0 5, 1 6, 2 ?}\n",
    "keel": KEEL,
    "keel, marker listed": KEEL.replace("y}", "y, unlabeled}"),
    "keel, null": KEEL.replace("unlabeled", "<null>").replace("@outputs", "@output"),
    "keel, inputs alone": KEEL.replace("@outputs Class\n", ""),
}


@pytest.mark.parametrize("name", SAME)
def test_a_way_of_writing_gives_the_same_table(save, name):
    data = read(save(SAME[name]))
    assert (data.X.tolist(), data.labels.codes.tolist()) == ([[0.1, 2.5], [1e-300, 0], [5, 6]], [0, 1, -1])


def test_types_are_declared(save):
    header = "@relation r\n@attribute d date 'yyyyMMdd'\n@attribute n {1,2}\n@attribute s string\n@data\n"
    path = save(header + "20240102,2,'it\\'s, so'\n20240103,1,\"a\\&b\"\n?,?,?\n")
    with pytest.raises(InputError, match="'d' holds dates"):
        read(path)
    data = read(path, ignore=["d"])
    assert (data.columns.names, data.labels.classes.tolist()) == (("n_1", "n_2", "n_nan"), ["a&b", "it's, so"])


@pytest.mark.parametrize("classes", [["hId", "hid"], ["-1", "1", "2"], ["'?'", "a"], ["NA", "a", "unlabeled"]])
def test_a_declared_label_is_a_class(save, classes):
    rows = "".join(f"1,{label}\n" for label in classes)
    data = read(save(f"@relation r\n@attribute x real\n@attribute c {{{','.join(classes)}}}\n@data\n{rows}"))
    assert data.labels.codes.tolist() == list(range(len(classes)))


def test_keel_leaves_out_what_is_no_input(save):
    assert read(save(KEEL.replace("@inputs a, c", "@inputs c"))).columns.names == ("c",)


REFUSED = [
    (WEKA.replace("5,6,?", "5,6"), "line 11: '5,6' .* needs one value for each"),
    (WEKA.replace("5,6,?", "5,6,x,7"), "line 11: .* needs one value for each"),
    (WEKA.replace("5,6,?", "5,6,w"), "line 11: .* does not list"),
    (WEKA.replace("5,6,?", "5,six,x"), "line 11: .*'six'"),
    (WEKA.replace("5,6,?", "5,6,y z"), "line 11: .* quotes"),
    (WEKA.replace("5,6,?", "5,6,x,{2}"), "line 11: .* weight"),
    (WEKA.replace("5,6,?", "5,inf,x"), "row 11, column 'c'"),
    (WEKA.replace("integer", "relational"), "line 4: .* needs a name"),
    (WEKA.replace("5,6,?", "5,6,'x"), "line 11: .* never closed"),
    (WEKA.replace("5,6,?", "{7 1}"), "line 11: .* sparse row"),
    (WEKA.replace("@data\n", ""), "line 6: .* neither an @attribute nor the @data"),
    (WEKA[:60], "line 4"),
    (HEADER, "no row below @data"),
    (KEEL.replace("@outputs Class", "@outputs Class, c"), "line 6: .* more than one output"),
    (KEEL.replace("@outputs Class", "@outputs z"), "line 6: .* no @attribute"),
]


@pytest.mark.parametrize(("text", "message"), REFUSED, ids=[message for _, message in REFUSED])
def test_a_damaged_file_is_refused_with_its_line(save, text, message):
    with pytest.raises(InputError, match=message):
        read(save(text))


def test_sparse_rows_have_a_limit(save, monkeypatch):
    monkeypatch.setattr(table, "MAX_CELLS", 8)
    with pytest.raises(InputError, match=r"limit of 8 cells.*svmlight"):
        read(save(SAME["sparse"]))


def test_the_published_files_agree_with_other_readers(shared):
    folder = shared / "data/as-published"
    iris, rows = read(str(folder / "iris.arff")), scipy.io.arff.loadarff(folder / "iris.arff")[0].tolist()
    assert iris.X.tolist() == [list(row[:-1]) for row in rows]
    assert iris.labels.given.tolist() == [row[-1].decode() for row in rows]
    abalone = read(str(folder / "keel_abalone.dat"))
    assert np.array_equal(
        abalone.X, np.loadtxt(folder / "keel_abalone.dat", delimiter=",", comments="@", usecols=range(10))
    )
    assert abalone.labels.unlabeled.sum() == 3380


def test_a_declared_category_is_never_missing(save):
    text = "@relation r\n@attribute region {NA,EU}\n@attribute c {a,b}\n@data\nNA,a\nEU,b\n?,a\nEU,?\n"
    assert read(save(text)).columns.names == ("region_EU", "region_NA", "region_nan")
