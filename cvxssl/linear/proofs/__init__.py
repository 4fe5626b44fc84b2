"""From any candidate to proven bounds, exact optima and verdicts. Nothing here starts a solve in floats."""
