"""The summary that `run` and `demo` end with, and that `report` borrows from."""
