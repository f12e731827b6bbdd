"""What ``python -m foldwise`` does."""
