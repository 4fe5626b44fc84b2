"""What has nothing to do with learning: matrices, files, the clock, and a process that can be ended."""
