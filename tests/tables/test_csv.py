"""A CSV file gives the clean file's table however it was saved, or a message that names the cause."""

import csv
import gzip
import io
import sys

import numpy as np
import pandas as pd
import pytest
from reading import read, read_features

from cvxssl import CvxsslWarning, InputError
from cvxssl.tables.columns import Columns
from cvxssl.tables.files import delimited
from cvxssl.tables.files.dataset import DataOptions, read_rows

pytestmark = pytest.mark.filterwarnings("error::cvxssl.errors.CvxsslWarning")

CLEAN = "height,weight,age,label\n1.75,1070.5,31,yes\n1.62,55.25,44,no\n-1.8,2080,29,\n1.5,49.5,61,no\n1.7,66,50,?\n"
X = [[1.75, 1070.5, 31], [1.62, 55.25, 44], [-1.8, 2080, 29], [1.5, 49.5, 61], [1.7, 66, 50]]
HEADERLESS = CLEAN.partition("\n")[2]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def save(tmp_path):
    def save(text, name="data.csv"):
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return str(tmp_path / name)

    return save


def quoted(text):
    stream = io.StringIO()
    csv.writer(stream, quoting=csv.QUOTE_ALL).writerows(csv.reader(io.StringIO(text), delimiter=";"))
    return stream.getvalue()


def assert_clean(data):
    assert (data.X.tolist(), data.labels.codes.tolist(), data.labels.classes.tolist()) == (
        X,
        [1, 0, -1, 0, -1],
        ["no", "yes"],
    )


SAME = {
    "clean": CLEAN,
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": GERMAN,
    "decimal commas and tabs": GERMAN.replace(";", "\t"),
    "decimal commas in quotes": quoted(GERMAN),
    "bars": CLEAN.replace(",", "|"),
    "tabs": CLEAN.replace(",", "\t"),
    "quotes": quoted(CLEAN.replace(",", ";")),
    "quotes after spaces": quoted(CLEAN.replace(",", ";")).replace(",", ", "),
    "spaces": CLEAN.replace(",", " , ").replace("\n", "\u00a0\n"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n  \n,,,\n,\n"),
    "title": "Größen 2024\n\n" + CLEAN,
    "title in a spreadsheet": "Survey,,,\nRows,5,,\n,,,\n" + CLEAN,
    "title with commas": "Survey, wave 2, final, checked\n" + CLEAN,
    "separator line": "sep=;\n" + GERMAN,
    "title over two lines": '"Survey,\nwave 2",,,\n' + CLEAN,
    "group names": "Body,,Other,\n" + CLEAN,
    "empty last column": CLEAN.replace("\n", ",\n"),
    "empty last column below the header": "height,weight,age,label\n" + HEADERLESS.replace("\n", ",\n"),
    "empty first column": "".join("," + line for line in CLEAN.splitlines(True)),
    "label first": "".join(",".join(np.roll(line.split(","), 1)) + "\n" for line in CLEAN.splitlines()),
    "label in capitals": CLEAN.replace("label", "LABEL"),
    "label last, by another name": CLEAN.replace("label", "outcome"),
    "typed numbers": CLEAN.replace("-1.8", "−1.8").replace("2080", "+2.08E+03").replace("66", "66."),
}


@pytest.mark.parametrize("name", SAME)
def test_a_way_of_saving_gives_the_clean_table(save, name):
    data = read(save(SAME[name]))
    assert_clean(data)
    assert data.columns.names == ("height", "weight", "age")


@pytest.mark.parametrize("text", [HEADERLESS, GERMAN.partition("\n")[2], "My data\n" + HEADERLESS])
def test_a_file_without_a_header_keeps_its_first_row(save, text):
    with pytest.warns(CvxsslWarning, match="no header.*column 4 is the label"):
        assert_clean(read(save(text)))


def test_gzip_and_standard_input(save, monkeypatch):
    assert_clean(read(save(gzip.compress(CLEAN.encode()), "data.CSV.GZ")))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode())))
    assert_clean(read("-"))
    with pytest.raises(InputError, match=r"cut\.gz: it is damaged"):
        read(save(gzip.compress(CLEAN.encode())[:-9], "cut.gz"))


REFUSED = [
    (CLEAN.replace("29,\n", "29\n"), "row 4: '-1.8,2080,29' has 3 cell.*table has 4"),
    (CLEAN + "1.6,5", "row 7: .* has 2 cell"),
    ("a,b,label\n1,2,x\n3,4\n5,6\n7,8\n", "row 3: .* has 2 cell"),
    (CLEAN.replace("1070.5", "1,070.5"), "row 2: .* has 5 cell"),
    ("Title\n\n" + CLEAN.replace("\n", "\n \n\n").replace("44", "old"), "row 9, column 'age': 'old' is not a finite"),
    (CLEAN.replace("44", "inf"), "row 3, column 'age': 'inf' is not a finite"),
    (CLEAN.replace("44", "1e999"), "row 3, column 'age': '1e999' is not a finite"),
    (HEADERLESS.replace("31", "old"), "row 1, column 3: 'old' is not a finite"),
    (CLEAN.replace("label\n", "label\nm,kg,years,\n"), "row 2: it looks like units[^-]*--header-row.$"),
    (CLEAN + CLEAN, "row 7: the header stands here again"),
    (CLEAN.replace("44,no", '44,"no'), "row 3, column 4: a quotation mark is never closed"),
    (CLEAN.replace("44,no", '"44,no'), "row 3, column 3: a quotation mark is never closed"),
    (CLEAN.replace(",no", ',"no'), "row 3, column 4: a quotation mark is never closed"),
    (CLEAN + '1,2,3,"', "row 7, column 4: a quotation mark is never closed.*cut off"),
    (CLEAN + '1,2,3,"ye\n', "row 7, column 4: a quotation mark is never closed"),
    (CLEAN + '1,2,3,no,"ye', "row 7, column 5: a quotation mark is never closed"),
    ('label,a\r\nx,"1.5"\r\ny,"2.5"\r\ny,"12', "row 4, column 2: a quotation mark is never closed"),
    ('a;label\n1;"x\n;x"\n2;"y"\n3;"y""', "row 4, column 2: a quotation mark is never closed"),
    (GERMAN.replace("2080", "2.080"), "row 4, column 'weight'.*mix the comma and the point"),
    (GERMAN.replace("1070,5", "1.070,5"), "row 2, column 'weight': '1.070,5' is not.*thousands"),
    ("a\tlabel\n1,234\tx\n17\ty\n", "row 2, column 'a'.*decimal mark or separate thousands"),
    ("400,410,species\n1,2,a\n3,4,b\n5,6,a\n", "row 1: '400, 410, species' may be column names.*--header-row 1"),
    ("0,1,2\n1.5,2.5,1\n3.5,4.5,0\n", "row 1: '0, 1, 2' may be column names"),
    (CLEAN.replace("weight", "height"), "columns 1, 2 are all named 'height'"),
    (CLEAN.replace("weight", ""), "column 2 has no name.*--ignore 2"),
    ("a,b,y\n1,5,6,0\n2,7,8,1\n", "row 1: the header has 3 cell.*rows have 4"),
    ("a,y,\n1,0,sure\n2,1,unsure\n", "column 3 has no name. Pass --label 3 or --ignore 3"),
    (CLEAN.replace(",", ":"), "only one column.*--separator"),
    ("height,weight,age,label\n\n", "no data row"),
    ("height,weight,kind\n", "no data row"),
    ("", "empty"),
    (",,\n,,\n", "no table was found"),
    (CLEAN.replace("no", "nö").encode("cp1252"), "line 3: this is not UTF-8.*--encoding"),
    (CLEAN.encode("utf-16"), "line 1: this is not UTF-8.*--encoding"),
    (b"PK\x03\x04\x14\x00", "not UTF-8"),
]


@pytest.mark.parametrize(("text", "message"), REFUSED, ids=[message[:40] for _, message in REFUSED])
def test_a_damaged_or_ambiguous_file_is_refused_with_its_cause(save, text, message):
    with pytest.raises(InputError, match=message):
        read(save(text))


def test_floats_are_read_exactly_and_rows_counted_across_blocks(save, monkeypatch):
    monkeypatch.setattr(delimited, "MAX_ROW_BYTES", 2**10)
    rng = np.random.default_rng(0)
    values = rng.standard_normal((600, 2)) * 10.0 ** rng.integers(-300, 300, (600, 2))
    text = "a,b,label\n" + "".join(f"{a!r},{b!r},{k % 2}\n \n" for k, (a, b) in enumerate(values.tolist()))
    assert np.array_equal(read(save(text)).X, values)
    for last, message in (("1,x,0", "row 1202, column 'b'"), ("1,2", "row 1202: '1,2'"), ("1" * 5000, "longer than")):
        with pytest.raises(InputError, match=message):
            read(save(f"{text}{last}\n"))


@pytest.mark.parametrize("cell", ["", "NA", " 2.50 ", "nan", "1e-3"])
def test_long_floats_are_read_as_their_text_is(save, cell):
    text = f"a,b,label\n0.123456789012,1.0000000000,1.00000000e+00\n,,\n{cell},2,nan\n3,4,0.00000000e+00\n"
    parsed = read(save(text))
    as_text = read(save(text.replace("3,4", '"3",4')))
    assert np.array_equal(parsed.X, as_text.X)
    assert (parsed.labels.classes.tolist(), parsed.labels.codes.tolist()) == ([0, 1], [1, -1, 0])
    _, [(_, kept)] = read_rows(save(text), DataOptions(), parsed.columns, 2, keep=["b"])
    assert kept.tolist() == ["1.0000000000", "2", "4"]


def test_a_stray_quotation_mark_swallows_no_rows_of_a_column_that_is_left_out(save):
    text = 'a,label,note\n1,x,5" tall\n2,y,"two\nlines" \n3,,"so ""big"""\n4,x,ok\n5,,"fine"\n'
    assert read(save(text), ignore=["note"]).labels.codes.tolist() == [0, 1, -1, 0, -1]
    for reader in (
        lambda path: read(path, ignore=["note"]),
        lambda path: read_features(path, Columns(("a",)), 1),
    ):
        with pytest.raises(InputError, match="row 5, column 3: a quotation mark is never closed"):
            reader(save(text.replace("ok", '"ok')))


def test_a_decimal_comma_may_first_appear_far_down(save):
    assert read(save("a;label\n" + "1;x\n2;y\n" * 300 + "2,5;x\n")).X[-1, 0] == 2.5


@pytest.mark.parametrize(("mark", "other"), [".,", ",."])
def test_a_mark_that_may_separate_thousands_is_settled_by_decimal(save, mark, other):
    path = save("x;label\n1.234;a\n950;a\n12.500;b\n".replace(".", mark))
    with pytest.raises(InputError, match=r"row 2, column 'x'.*--decimal"):
        read(path)
    assert read(path, decimal=mark).X.ravel().tolist() == [1.234, 950, 12.5]
    assert read(path, decimal=other).X.ravel().tolist() == [1234, 950, 12500]
    with pytest.raises(InputError, match=r"row 3, column 'x': '12[.,]5' is not"):
        read(save(f"x;label\n1{mark}234{other}5;a\n12{mark}5;b\n"), decimal=other)


@pytest.mark.parametrize(
    ("content", "flags"),
    [
        (CLEAN.replace("age", "âge").encode("cp1252"), {"encoding": "cp1252"}),
        (CLEAN.encode("utf-16"), {"encoding": "utf-16"}),
        (CLEAN.replace(",", ":"), {"separator": ":"}),
        ("1,2,3,4\n\n" + CLEAN, {"header_row": 3}),
        (HEADERLESS, {"header_row": 0}),
        (gzip.compress(CLEAN.encode(), mtime=0), {"format": "csv.gz"}),
    ],
    ids=lambda part: str(part)[:20],
)
def test_a_flag_says_how_to_read(save, content, flags):
    assert_clean(read(save(content), **flags))


@pytest.mark.parametrize(
    "flags", [{"encoding": "morse"}, {"encoding": "zlib"}, {"separator": "ab"}, {"format": "pdf"}, {"header_row": 99}]
)
def test_a_wrong_flag_is_refused(save, flags):
    with pytest.raises(InputError):
        read(save(CLEAN), **flags)


def test_what_pandas_writes(save):
    data = read(save(",0,1,label\n0,True,2.5,1.0\n1,False,3.5,\n2,True,4.5,0.0\n"))
    assert (data.X.tolist(), data.labels.classes.tolist()) == ([[1, 2.5], [0, 3.5], [1, 4.5]], [0, 1])
    assert data.columns.notes == ("Left out as ids or row names: 'column 1'",)


def test_naming_the_label_settles_a_header_of_numbers(save):
    data = read(save("400,410,species\n1,2,a\n3,4,b\n5,6,a\n"), label="species")
    assert (data.columns.names, len(data.X)) == (("400", "410"), 3)


@pytest.mark.parametrize("ignore", [["id,notes"], ["ID", "notes"], ["1,5"]])
def test_columns_are_left_out_by_name_or_number(save, ignore):
    path = save('id,x,y,kind,notes\nA1,1,2,a,"two\nlines; more"\nA2,3,4,b,\n')
    data = read(path, ignore=ignore)
    assert (data.X.tolist(), data.labels.classes.tolist()) == ([[1, 2], [3, 4]], ["a", "b"])
    with pytest.raises(InputError, match=r"no column 'z' for --label. The columns are 'id', 'x'"):
        read(path, label="z", ignore=ignore)


@pytest.mark.parametrize("name", ["id", "ID", "PassengerId", "patient_id", "Row No.", "caseINDEX", "Unnamed: 0"])
def test_an_id_is_left_out_and_the_report_says_so(save, name):
    data = read(save(f"{name},x,label\n7,1,a\n3,2,b\n5,2,\n"), unlabeled_file=save("x\n4\n", "rest.csv"))
    assert (data.columns.names, data.columns.notes) == (("x",), (f"Left out as ids or row names: {name!r}",))


@pytest.mark.parametrize(("name", "last"), [("paid", 5), ("PAID", 5), ("id_card", 5), ("id", 3), ("index", 0.5)])
def test_what_is_no_id_stays(save, name, last):
    assert read(save(f"{name},x,label\n7,1,a\n3,2,b\n{last},2,\n")).columns.names == (name, "x")


@pytest.mark.parametrize("ignore", [[], ["id"]])
@pytest.mark.parametrize("last", ["Total,18.5,,", "Grand total:,18.5,12,3", "Mean,4.6,3,", ",18.5,12,", "A note,,,"])
def test_a_total_is_never_an_unlabeled_row(save, ignore, last):
    rows = "id,x,z,label\n1,1.5,1,a\n2,2,2,b\n3,7,4,\n4,8,5,\n"
    with pytest.raises(InputError, match=r"row 6.*Delete the row"):
        read(save(f"{rows}{last}\n"), ignore=ignore)
    with pytest.raises(InputError, match=r"rest\.csv, row 6.*Delete the row"):
        read(save(rows), ignore=ignore, unlabeled_file=save(f"{rows}{last}\n", "rest.csv"))


def test_a_category_that_is_called_total_is_data(save):
    assert len(read(save("damage,x,label\ntotal,1,a\npartial,2,b\ntotal,3,\n")).X) == 3


@pytest.mark.parametrize("ending", ["csv", "txt", "xlsx", "parquet"])
def test_a_leading_timestamp_is_no_svmlight(tmp_path, ending):
    times = pd.date_range("2024-01-02 10:30:00", periods=4, freq="h")
    frame = pd.DataFrame({"time": times, "x": [-1, 1, 9, -8], "label": ["a", "b", None, None]})
    path = tmp_path / f"data.{ending}"
    {"xlsx": frame.to_excel, "parquet": frame.to_parquet}.get(ending, frame.to_csv)(path, index=False)
    assert read(path, ignore=["time"]).X.ravel().tolist() == [-1, 1, 9, -8]
    with pytest.raises(InputError, match=r"holds dates.*--ignore time"):
        read(path)


@pytest.mark.parametrize("options", [{}, {"sep": ";", "decimal": ","}])
def test_a_wide_file_keeps_its_cells_apart(tmp_path, options):
    values = np.random.default_rng(0).normal(size=(20, 8000))
    frame = pd.DataFrame(values).add_prefix("x").assign(label=["a", "b"] * 10)
    frame.to_csv(tmp_path / "data.csv", index=False, **options)
    assert np.array_equal(read(tmp_path / "data.csv").X, values)


@pytest.mark.parametrize("name", ["https://localhost/data.csv", "s3://bucket/data.parquet", "zip://a.csv::data.zip"])
def test_a_name_is_only_ever_a_local_file(name):
    with pytest.raises(InputError, match="No such file"):
        read(name)


def test_another_file_is_matched_by_name(save):
    other = save("note;AGE;weight;height\nx;1;2;3\ny;4;5;6\n", "other.csv")
    data = read(save(CLEAN), unlabeled_file=other)
    assert data.X.tolist() == [*X, [3, 2, 1], [6, 5, 4]]
    assert data.labels.codes.tolist() == [1, 0, -1, 0, -1, -1, -1]
    for text, message in (("age,height\n1,2\n", "'weight' are missing"), ("1,2,3\n", "no header")):
        with pytest.raises(InputError, match=message):
            read_features(save(text), data.columns, 3)


def test_names_that_differ_in_case_are_different_columns(save):
    columns = read(save("Max,max,label\n1,2,a\n3,4,b\n")).columns
    assert read_features(save("max,Max\n1,2\n"), columns, 2).tolist() == [[2, 1]]
    with pytest.raises(InputError, match="'Max' are missing"):
        read_features(save("max,other\n1,2\n"), columns, 2)


def test_columns_without_names_are_matched_by_position(save):
    with pytest.warns(CvxsslWarning, match="no header"):
        columns = read(save("a,7,1,2\nb,8,3,4\n"), label="1", ignore=["2"]).columns
    for text in ("a,7,5,6\n", ",7,5,6\n", "7,5,6\n", "5,6\n", "x,y\n5,6\n"):
        assert read_features(save(text), columns, 2).tolist() == [[5, 6]], text
    for text in ("5\n", "1,2,3,4,5\n"):
        with pytest.raises(InputError, match="matched by position"):
            read_features(save(text), columns, 2)
    for text in ("5,6\n", "5,6,a\n", "label,x,y\na,5,6\n"):
        assert read_features(save(text), Columns(), 2).tolist() == [[5, 6]], text


def test_published_wine_file_equals_the_clean_one(shared):
    published = read(str(shared / "data/as-published/winequality-red.csv"))
    clean = np.loadtxt(shared / "data/winequality_red.csv", delimiter=",", skiprows=1)
    assert np.array_equal(published.X, clean[:, :-1])
    assert np.array_equal(published.labels.classes[published.labels.codes], clean[:, -1])


def test_published_cancer_file_has_its_missing_cells_filled(shared):
    path = shared / "data/as-published/breast-cancer-wisconsin.data"
    with pytest.warns(CvxsslWarning, match="--ignore leaves out an id"):
        data = read(str(path), ignore=["1"])
    table = np.genfromtxt(path, delimiter=",")[:, 1:-1]
    assert pytest.approx(np.where(np.isnan(table), np.nanmean(table, axis=0), table), rel=1e-15) == data.X
    assert (data.X.shape, data.labels.classes.tolist()) == ((699, 9), [2, 4])
