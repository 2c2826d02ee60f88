"""An AMD thread trace of one launch, asked of a running process and saved to files."""
