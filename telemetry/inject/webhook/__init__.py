"""Sidecar mode: an admission webhook gives each traced pod the hooks and a collector of its own."""
