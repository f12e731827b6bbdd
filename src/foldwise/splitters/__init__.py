"""The splitters: arguments, messages and results."""
