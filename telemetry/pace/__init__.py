"""Where a GPU's time goes, and what it waits for. Rules and summaries both draw on this."""
