"""What lets a restarted collector carry on: a small file for each segment."""
