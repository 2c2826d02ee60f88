"""Where spans wait for the backend, and the books that say what became of each."""
