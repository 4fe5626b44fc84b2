"""ARFF and KEEL files give their rows and their schema."""

import numpy as np
import pytest
import scipy.io.arff

from cvxssl import CvxsslWarning, InputError
from cvxssl.tables.files import packing
from cvxssl.tables.files.dataset import read_dataset
from cvxssl.tables.files.source import read_source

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
    "sparse": HEADER + "{0 0.1, 1 2.5}\n{0 1e-300, 2 'y z'}\n{0 5, 1 6, 2 ?}\n",
    "keel": KEEL,
    "keel, marker listed": KEEL.replace("y}", "y, unlabeled}"),
    "keel, null": KEEL.replace("unlabeled", "<null>").replace("@outputs", "@output"),
    "keel, inputs alone": KEEL.replace("@outputs Class\n", ""),
}


@pytest.mark.parametrize("name", SAME)
def test_a_way_of_writing_gives_the_same_table(save, name):
    data = read_dataset(save(SAME[name]))
    assert (data.X.tolist(), data.labels.codes.tolist()) == ([[0.1, 2.5], [1e-300, 0], [5, 6]], [0, 1, -1])


def test_nominal_attributes_are_declared_and_dates_stay_text(save):
    text = "@relation r\n@attribute d date 'yyyy-MM-dd'\n@attribute n {1,2}\n@attribute s string\n@data\n"
    source = read_source(save(text + "2024-01-02,2,'it\\'s, so'\n?,?,?\n"))
    assert (source.categorical, source.data) == ({1}, b'd,n,s\r\n2024-01-02,2,"it\'s, so"\r\n?,?,?\r\n')


def test_keel_leaves_out_what_is_no_input(save):
    with pytest.warns(CvxsslWarning, match="names 'a', so these are left out"):
        assert read_dataset(save(KEEL.replace("@inputs a, c", "@inputs c"))).columns.names == ("c",)


REFUSED = [
    (WEKA.replace("5,6,?", "5,6"), "line 11: '5,6' does not have one value for each"),
    (WEKA.replace("5,6,?", "5,6,x,7"), "line 11: .* does not have one value for each"),
    (WEKA.replace("5,6,?", "5,6,w"), "line 11: .* does not list"),
    (WEKA.replace("5,6,?", "5,six,x"), "line 11: .* declares a number"),
    (WEKA.replace("5,6,?", "5,6,y z"), "line 11: .* quotation marks"),
    (WEKA.replace("5,6,?", "5,6,x,{2}"), "line 11: .* weight"),
    (WEKA.replace("5,6,?", "5,inf,x"), "row 11, column 'c'"),
    (WEKA.replace("integer", "relational"), "line 4: 'c relational' is not a name and a type"),
    (WEKA.replace("'y z'}", "v," * 99 + "y z}"), "line 5: .* is not a name and a type"),
    (WEKA.replace("@data\n", ""), "line 6: .* neither an @attribute nor the @data"),
    (WEKA[:60], "line 4"),
    (HEADER, "no row below @data"),
    (KEEL.replace("@outputs Class", "@outputs Class, c"), "Keep one"),
    (KEEL.replace("@outputs Class", "@outputs z"), "line 6: no @attribute is named 'z'"),
]


@pytest.mark.parametrize(("text", "message"), REFUSED, ids=[message for _, message in REFUSED])
def test_a_damaged_file_is_refused_with_its_line(save, text, message):
    with pytest.raises(InputError, match=message):
        read_dataset(save(text))


def test_sparse_rows_have_a_limit(save, monkeypatch):
    monkeypatch.setattr(packing, "MAX_CELLS", 8)
    with pytest.raises(InputError, match=r"limit of 8 cells.*svmlight"):
        read_dataset(save(SAME["sparse"]))


def test_the_published_files_agree_with_other_readers(shared):
    folder = shared / "data/as-published"
    iris, rows = read_dataset(str(folder / "iris.arff")), scipy.io.arff.loadarff(folder / "iris.arff")[0].tolist()
    assert iris.X.tolist() == [list(row[:-1]) for row in rows]
    assert iris.labels.given.tolist() == [row[-1].decode() for row in rows]
    abalone = read_dataset(str(folder / "keel_abalone.dat"))
    assert np.array_equal(
        abalone.X, np.loadtxt(folder / "keel_abalone.dat", delimiter=",", comments="@", usecols=range(10))
    )
    assert abalone.labels.unlabeled.sum() == 3380


def test_a_declared_category_that_is_read_as_missing_is_named(save):
    text = "@relation r\n@attribute region {NA,EU}\n@attribute c {a,b}\n@data\nNA,a\nEU,b\n?,a\nEU,?\n"
    with pytest.warns(CvxsslWarning, match="column 'region': the category 'NA' is read as a missing cell"):
        read_dataset(save(text))
