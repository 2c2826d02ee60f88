"""What several commands show alike, on a terminal or in a log."""
