"""What a file of ``--counts`` states about the unlabeled rows."""

import numpy as np

from cvxssl.errors import InputError
from cvxssl.model.class_table import ClassTable
from cvxssl.model.facts import Context
from cvxssl.model.knowledge import facts_of
from cvxssl.tables.files.counts import Counts
from cvxssl.tables.files.labels import find_class
from cvxssl.tables.labels import Labels


def class_table(counts: Counts, labels: Labels) -> ClassTable:
    """It is tested against the rows here, so that an error names the file."""
    import pandas as pd

    classes = labels.classes.tolist()
    columns = []
    for text in counts.classes:
        label = find_class(text, classes)
        columns.append(text if label is None else label)
    frame = pd.DataFrame(counts.counts, pd.Index(counts.groups, name=counts.column), columns)
    groups = counts.group_of_row[labels.unlabeled]
    try:
        table = ClassTable(groups, frame)
        facts_of([table], Context(classes, len(groups), predicted=lambda: np.zeros(0)))
    except InputError as error:
        message = str(error.__cause__ or error).rstrip(".")
        raise counts.origin.error(f"{message[0].lower()}{message[1:]}.") from error
    return table
