"""The page that `gputap report` writes: its data, and in `assets` the code that shows it."""
