"""GPUs on which several processes work at once, so that one's times can take in another's."""
