"""The ``Match`` of ``cvxssl verify --data``: a data file becomes a Problem, and ``api.verification`` does the rest."""
