"""Reads whole-device gauges from the vendors' drivers, each in a process of its own."""
