"""The file that `--record` writes. docs/recordings.md describes it."""
