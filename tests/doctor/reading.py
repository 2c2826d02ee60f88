"""Reads what `doctor` prints."""

import re


def sections(result):
    """Each section's text, on one line."""
    assert result.stderr == ""
    assert result.returncode == ("  FAIL  " in result.stdout), result.stdout
    parts = re.split(r"^(\w+)$", result.stdout, flags=re.MULTILINE)
    return {
        title: " ".join(text.split()) for title, text in zip(parts[1::2], parts[2::2], strict=True)
    }


def told(checks):
    return " ".join(" ".join(check).strip() for check in checks)
