"""What has nothing to do with learning: checks of arguments, matrices, files and the clock."""
