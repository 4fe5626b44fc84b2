"""All policy: the route, the order of attempts, when the baseline comes back, and what a report says."""
