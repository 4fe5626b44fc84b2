"""The questions that users ask, answered with results and reports: for the built-in models, and for any convex one."""
