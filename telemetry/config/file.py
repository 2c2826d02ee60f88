"""Reads the YAML file.

Scalars are taken as the text that was typed, so `off` is not a boolean and `1e-3` is a number.
"""

import codecs
import re
from collections.abc import Iterator

import yaml

from telemetry.config import values
from telemetry.config.keys import KEYS, Layer
from telemetry.config.values import BadValueError
from telemetry.errors import SettingsError

MAX_FILE_BYTES = 64 * 1024

_MAX_OPEN_BRACKETS = 16
_SECTIONS = {key.rpartition(".")[0] for key in KEYS}


class _LineError(Exception):
    def __init__(self, node: yaml.Node, message: str) -> None:
        super().__init__(f"line {node.start_mark.line + 1}: {message}")


class _Loader(yaml.BaseLoader):
    def fetch_more_tokens(self) -> None:
        # Each bracket that is open slows every token after it.
        if self.flow_level > _MAX_OPEN_BRACKETS:
            raise RecursionError
        try:
            super().fetch_more_tokens()
        except (ValueError, OverflowError):  # As for "\UFFFFFFFF".
            problem = "a number is out of range"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=self.get_mark()) from None


def read_file(path: str, named_by: str) -> Layer:
    """Raises SettingsError if the file cannot be read, or anything in it is wrong."""
    shown = path if path.isprintable() else repr(path)
    try:
        with open(path, "rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise SettingsError(
            f"cannot read {shown}: {error.strerror}; give {named_by} the path of a YAML file"
        ) from None
    if len(content) > MAX_FILE_BYTES:
        raise SettingsError(
            f"{shown} is larger than {MAX_FILE_BYTES // 1024} KiB; give {named_by} a settings file"
        )
    try:
        text = _decode(content)
        root = yaml.compose(text, _Loader)
        return {} if root is None else dict(_read_section(root, ""))
    except (UnicodeError, yaml.reader.ReaderError):
        raise SettingsError(f"{shown} is not plain text; save it as UTF-8") from None
    except yaml.MarkedYAMLError as error:
        raise SettingsError(f"{shown}, {_describe_syntax(error)}{_hidden(text)}") from None
    except RecursionError:
        raise SettingsError(f"{shown} is nested too deeply; write `key: value` lines") from None
    except _LineError as error:
        raise SettingsError(f"{shown}, {error}{_hidden(text)}") from None


def _decode(content: bytes) -> str:
    wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return content.decode("utf-16" if wide else "utf-8-sig")


def _hidden(text: str) -> str:
    """Text pasted from a page can hold a character that looks like a space, and is none to YAML."""
    before, found, _ = text.partition("\N{NO-BREAK SPACE}")
    line = before.count("\n") + 1
    return f" (line {line} has a no-break space; retype it)" if found else ""


def _describe_syntax(error: yaml.MarkedYAMLError) -> str:
    line = error.problem_mark.line + 1 if error.problem_mark else 1
    # The parser quotes words of the file, and one of those may be a secret.
    problem = re.sub(r" '[^'<]{3,}'", "", error.problem or "")
    if "'\\t'" in problem:
        return f"line {line}: YAML allows no tab here; use spaces"
    return f"line {line}: not valid YAML ({problem}); check the indentation and quotes"


def _is_unset(node: yaml.Node) -> bool:
    if not isinstance(node, yaml.ScalarNode):
        return False
    return not node.value.strip() or (not node.style and node.value.lower() in ("~", "null"))


def _entries(node: yaml.Node, section: str) -> Iterator[tuple[yaml.Node, str, yaml.Node]]:
    if _is_unset(node):
        return
    where = section or "the file"
    if not isinstance(node, yaml.MappingNode):
        raise _LineError(
            node, f"{where} must hold `key: value` lines, with a space after the colon"
        )
    lines: dict[str, int] = {}
    for key, value in node.value:
        if not isinstance(key, yaml.ScalarNode):
            raise _LineError(key, f"{where} has a key that is not a word; write `key: value`")
        name = key.value.lower()
        if name in lines:
            raise _LineError(
                key, f"{values.quoted(key.value)} is already set on line {lines[name]}; keep one"
            )
        lines[name] = key.start_mark.line + 1
        yield key, key.value, value


def _read_section(node: yaml.Node, section: str) -> Iterator[tuple[str, object]]:
    for name_node, name, value in _entries(node, section):
        key = f"{section}.{name}" if section else name
        if not name or "." in name or not (key in KEYS or key in _SECTIONS):
            raise _LineError(
                name_node, f"unknown key {values.quoted(key)}; {_advice(section, name)}"
            )
        if key in _SECTIONS:
            yield from _read_section(value, key)
        elif not _is_unset(value):
            try:
                yield key, _read_value(value, key)
            except BadValueError as error:
                raise _LineError(name_node, f"{key} {error}") from None


def _read_value(node: yaml.Node, key: str) -> object:
    if _length(node) > MAX_FILE_BYTES:
        raise BadValueError(f"is larger than {MAX_FILE_BYTES // 1024} KiB; use fewer aliases")
    if KEYS[key] is values.headers:
        return dict(values.header(name, _text(value)) for _, name, value in _entries(node, key))
    if KEYS[key] is values.counters and isinstance(node, yaml.SequenceNode):
        return values.counters(",".join(map(_text, node.value)))
    if KEYS[key] is values.patterns and isinstance(node, yaml.SequenceNode):
        return values.pattern_list(map(_text, node.value))
    return KEYS[key](_text(node))


def _length(node: yaml.Node) -> int:
    """Of the entries of a list or a mapping, with each alias spelt out."""
    if isinstance(node, yaml.MappingNode):
        return sum(len(value.value) for _, value in node.value)
    return sum(len(each.value) for each in node.value) if isinstance(node, yaml.SequenceNode) else 0


def _text(node: yaml.Node) -> str:
    if not isinstance(node, yaml.ScalarNode):
        raise BadValueError("holds a list or a mapping; give a single value")
    return str(node.value).strip()


def _advice(section: str, name: str) -> str:
    known = [*KEYS, *sorted(_SECTIONS - {""})]
    if "." in name:
        return "put each part of a dotted key on its own line, indented under the one before"
    siblings = [key.rpartition(".")[2] for key in known if key.rpartition(".")[0] == section]
    # The shortest path to each name.
    paths = {key.rpartition(".")[2]: key for key in sorted(known, key=len, reverse=True)}
    nearest = values.nearest(name.lower(), paths)
    if nearest in siblings:
        return f"did you mean {nearest}?"
    if nearest:
        return f"did you mean {paths[nearest]}? Check the indentation"
    return f"use {values.listed(siblings)}"
