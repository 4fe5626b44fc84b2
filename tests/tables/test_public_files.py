"""Files as they circulate need at most --label and --ignore."""

import pytest
from reading import read

pytestmark = pytest.mark.filterwarnings("ignore:.*has no header")

NAMES = "c_customer_id,c_first_name,c_last_name,c_birth_country,c_email_address"
#: The flags, and the numbers of rows, unlabeled rows, raw columns and classes.
FILES = {
    "as-published/breast-cancer-wisconsin.data": ({"ignore": ["1"]}, (699, 0, 9, 2)),
    "as-published/ecoli.data": ({"ignore": ["1"]}, (336, 0, 7, 8)),
    "as-published/iris.arff": ({}, (150, 0, 4, 3)),
    "as-published/keel_abalone.dat": ({}, (3755, 3380, 10, 20)),
    "as-published/penguins.csv": ({"label": "species"}, (344, 0, 6, 3)),
    "as-published/titanic.csv": ({"label": "survived", "ignore": ["alive"]}, (891, 0, 13, 2)),
    "as-published/winequality-red.csv": ({}, (1599, 0, 11, 6)),
    "public/autos.arff": ({}, (205, 0, 25, 6)),
    "public/chronic_kidney_disease_full.arff": ({}, (400, 0, 24, 2)),
    "public/delta_encoding_optional_column.parquet": (
        {"label": "c_preferred_cust_flag", "ignore": [NAMES]},
        (100, 4, 11, 2),
    ),
    "public/horse-colic.csv": ({}, (300, 0, 27, 2)),
    "public/iris-google-doc.xlsx": ({}, (150, 0, 4, 3)),
    "public/islr_Heart.csv": ({}, (303, 0, 13, 2)),
    "public/orca_melanoma.arff": ({}, (57, 0, 18, 5)),
    "public/orca_train_toy.0": ({}, (225, 0, 2, 5)),
    "public/readxl_datasets.xlsx": ({"label": "am"}, (32, 0, 10, 2)),
    "public/vowel.arff": ({}, (990, 0, 13, 11)),
    "public/zoo.arff": ({}, (101, 0, 16, 7)),
}


@pytest.mark.parametrize("name", FILES)
def test_a_public_file_is_read_whole(shared, name):
    flags, expected = FILES[name]
    data = read(shared / "data" / name, **flags)
    labels = data.labels
    assert (len(data.X), labels.unlabeled.sum(), len(data.columns.raw_names), len(labels.classes)) == expected
