"""What users hold: problems, games, linear models, and the check of a certificate."""
