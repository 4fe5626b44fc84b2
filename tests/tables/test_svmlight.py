"""svmlight files stay sparse, and all files of one model share its index base and width."""

import numpy as np
import pytest
from reading import read, read_features
from sklearn.datasets import load_svmlight_file

from cvxssl import CvxsslWarning, InputError
from cvxssl.tables.columns import Columns

CLEAN = "+1 1:0.5 3:2\n-1 2:-1.5\n0 1:1 2:1\n"


@pytest.fixture
def save(tmp_path):
    def save(text, name="data"):
        (tmp_path / name).write_bytes(text.encode())
        return str(tmp_path / name)

    return save


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", " \r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(" ", "\t"),
        "# a comment, with a comma\n\n" + CLEAN.replace("\n", " # row\n"),
        CLEAN.replace("0 1:1", " ? 1:1"),
        "1 qid:1 0:0.5 2:2\n-1 qid:1 1:-1.5\n0 qid:2 0:1 1:1\n",
    ],
)
def test_a_way_of_writing_gives_the_same_rows(save, text):
    data = read(save(text), unlabeled="0")
    assert data.X.toarray().tolist() == [[0.5, 0, 2], [0, -1.5, 0], [1, 1, 0]]
    assert (data.labels.classes.tolist(), data.labels.codes.tolist()) == ([-1, 1], [1, 0, -1])


def test_zero_is_otherwise_a_class(save):
    assert read(save("0 1:1\n1 1:2\n2\n")).labels.classes.tolist() == [0, 1, 2]
    assert read(save(CLEAN), unlabeled="-1").labels.classes.tolist() == [0, 1]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1 2:", "line 5: '1 2:' is not a valid"),
        ("1 2", "line 5: '1 2' is not a valid"),
        ("1 3:1 2:1", "line 5.*rising indices"),
        ("yes 1:1", "line 5.*number or '\\?' as its label"),
        ("1:1 2:1", "line 5"),
        ("1 2:nan", "line 5, index 2: the value must be finite"),
        ("1 2000000000:1", "line 5, index 2000000000: .*limit"),
        ("1 99999999999999999999:1", "line 5"),
    ],
)
def test_an_error_names_the_line(save, row, message):
    with pytest.raises(InputError, match=message):
        read(save(f"# comment\n{CLEAN}{row}\n{CLEAN}"))


def test_another_file_keeps_the_base_and_the_width(save):
    from_zero = read(save("1 0:1 2:1\n-1 1:1\n? 1:2\n")).columns
    assert read_features(save("0 1:5\n"), from_zero, 3).toarray().tolist() == [[0, 5, 0]]
    with pytest.raises(InputError, match=r"--unlabeled -1.*--classes.*--unlabeled 0"):
        read(save(CLEAN))
    from_one = read(save(CLEAN), unlabeled="0").columns
    with pytest.warns(CvxsslWarning, match="indices above 3"):
        assert read_features(save("0 1:5 9:1\n"), from_one, 3).toarray().tolist() == [[5, 0, 0]]
    with pytest.raises(InputError, match="count from 1"):
        read_features(save("0 0:5\n"), from_one, 3)
    with pytest.raises(InputError, match="neither 0 to 2 nor 1 to 3"):
        read_features(save("0 1:5\n"), Columns(), 3)


def test_a_file_of_unlabeled_rows_may_widen_the_features(save):
    data = read(save("1 1:1\n-1 1:2\n"), unlabeled_file=save("1 0:3 2:4\n", "more"))
    assert data.X.toarray().tolist() == [[0, 1, 0], [0, 2, 0], [3, 0, 4]]
    assert data.labels.codes.tolist() == [1, 0, -1]


def test_published_heart_file(shared):
    path = str(shared / "data/as-published/heart_scale")
    data = read(path)
    X, y = load_svmlight_file(path)
    assert np.array_equal(data.X.toarray(), X.toarray())
    assert np.array_equal(data.labels.classes[data.labels.codes], y)
