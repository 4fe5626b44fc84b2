"""What every model shares: solve, membership and audit over an engine, the safety rule, results and reports."""
