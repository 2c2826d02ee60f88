"""Injection on Kubernetes: by an admission webhook, or by a plugin of the container runtime."""
