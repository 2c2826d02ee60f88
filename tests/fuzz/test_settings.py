"""Settings from the file and from variables. They are only read: nothing is sent anywhere."""

import os
import re
from pathlib import Path

from telemetry.config import load_settings
from telemetry.config.keys import CONNECTION, GENERAL, KEYS
from telemetry.errors import SettingsError
from tests.fuzz.effort import fuzz
from tests.fuzz.mutation import TEXTS, mutate_bytes

ROOT = Path(__file__).parents[2]

_YAML_WORDS = [
    *(
        b"&a ",
        b"*a",
        b"<<: ",
        b"!!python/name:x ",
        b"? ",
        b"---\n",
        b"%YAML 1.",
        b"%TAG ! %",
        b"|9",
    ),
    *(b'"\\U', b'"\\UFFFFFFFF"', b'"\\ud800"', b'"\\0"', b"\xff\xfe", b"\xc2\x85", b"!<%ff> "),
]
_SOUND_VALUES = [
    *("full", "all", "1", "0.5", "100", "true", "grpc", "delta", "a=b%20c,d=e", "SQ:4", "~/a"),
    *("http://u:p@localhost:4318/a?b", "dns:///localhost:4317", "[::1]:9464", "traceidratio"),
]


def is_accepted(environment, file=None):
    try:
        settings = load_settings({}, environment, file)
    except SettingsError as error:
        message = str(error)
    else:
        return bool(repr(settings))
    assert "\n" not in message
    assert len(message) < 1000
    return False


def odd_value(rng):
    value = rng.choice([*_SOUND_VALUES, *TEXTS]).encode()
    return rng.choice([value, mutate_bytes(rng, value, _YAML_WORDS)])


def line_for(key, value):
    names = key.encode().split(b".")
    return b":\n".join(b"  " * depth + name for depth, name in enumerate(names)) + b": " + value


def test_a_file_gives_settings_or_one_line_of_error(tmp_path):
    examples = [path.read_bytes() for path in sorted(ROOT.glob("configs/**/gputap.yaml"))]
    examples = [re.sub(rb"(?m)^\s*#.*\n", b"", example) for example in examples]
    path, outcomes = tmp_path / "settings.yaml", set()

    def trial(rng):
        if rng.random() < 0.5:
            path.write_bytes(mutate_bytes(rng, rng.choice(examples), _YAML_WORDS))
        else:
            path.write_bytes(line_for(rng.choice(list(KEYS)), odd_value(rng)))
        outcomes.add(is_accepted({"OTEL_EXPORTER_OTLP_ENDPOINT": "http://localhost"}, str(path)))

    fuzz(trial, quick=300)

    assert outcomes == {True, False}


def test_variables_give_settings_or_one_line_of_error_and_otels_never_stop_a_command(caplog):
    sources = "".join(path.read_text() for path in sorted(ROOT.glob("telemetry/config/*.py")))
    otels = sorted(set(re.findall(r"OTEL_[A-Z_]+[A-Z]", sources)))
    otels += [f"OTEL_EXPORTER_OTLP_{key.removesuffix('_s').upper()}" for key in CONNECTION]
    ours = [f"GPUTAP_{key.upper()}" for key in GENERAL]

    def odd_variables(rng, names):
        return {name: os.fsdecode(odd_value(rng).replace(b"\0", b"")) for name in names}

    def trial(rng):
        caplog.clear()
        usual = {
            "OTEL_EXPORTER_OTLP_ENDPOINT": "http://localhost",
            "OTEL_EXPORTER_OTLP_PROTOCOL": rng.choice(["grpc", "http/json"]),
        }
        assert is_accepted(usual | odd_variables(rng, rng.sample(otels, 5)))
        is_accepted(usual | odd_variables(rng, [rng.choice(ours)]))

    fuzz(trial, quick=200)
