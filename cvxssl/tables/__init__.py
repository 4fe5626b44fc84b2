"""From a column of labels to classes and unlabeled rows. Nothing here loads pandas or scikit-learn."""
