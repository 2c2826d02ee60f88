"""Settings: flags, then variables, then a YAML file, then defaults."""

from telemetry.config.load import load_settings
from telemetry.config.model import DEFAULT_DIR, Limits, Settings, SpanMode, Target

__all__ = ["DEFAULT_DIR", "Limits", "Settings", "SpanMode", "Target", "load_settings"]
