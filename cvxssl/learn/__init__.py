"""From partly labeled tables to a Problem: estimators, splitters, ranking, and the task that a data file states."""
