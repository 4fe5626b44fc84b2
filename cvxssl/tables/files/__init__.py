"""Data files: CSV and svmlight, as people save them."""
