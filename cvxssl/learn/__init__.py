"""Estimators, splitters and ranking: thin layers over Problem."""
