"""The parts of `gputap thread-trace` that need no GPU."""

from pathlib import Path

import pytest

from telemetry.collector.call import Message
from telemetry.collector.thread_trace.folder import empty_folder
from telemetry.collector.thread_trace.kernels import Kernel, choose_kernel
from telemetry.collector.thread_trace.protocol import CODE_OBJECT, Says
from telemetry.collector.thread_trace.saving import NonsenseError, Saver
from telemetry.errors import SettingsError
from telemetry.names import short_name
from tests.support.commands import synthetic_program

CODE = Message(Says.CODE_OBJECT, 1, CODE_OBJECT.pack(0, 0, 0) + b"../\x1b")


@pytest.mark.parametrize(
    ("flag", "value", "message"),
    [
        ("--cu", "16", "from 0 to 15"),
        ("--simd-mask", "0", "from 1 to 15"),
        ("--buffer-mib", "1.5", "from 8 to 2048"),
        ("--timeout", "soon", "such as 10s"),
        ("--kernel", "", "is empty"),
        ("--output", "", "is empty"),
    ],
)
def test_a_bad_value_is_named(gputap, flag, value, message):
    done = gputap("thread-trace", 1, "--kernel", "k", flag, value)

    assert done.returncode == 2
    assert done.stderr.startswith(f"gputap: {flag} ")
    assert message in done.stderr


def test_the_process_must_be_traced_and_amds(gputap):
    process = gputap.spawn(synthetic_program("launch(1); print(); sys.stdin.read()"))
    process.stdout.readline()

    assert "no traced process" in gputap("thread-trace", 1, "--kernel", "k").stderr
    assert "not an AMD process" in gputap("thread-trace", process.pid, "--kernel", "k").stderr


def test_a_name_may_be_given_as_a_table_shortened_it():
    names = [
        f"void at::native::vectorized_elementwise_kernel<4, at::native::{op}Functor<float>, "
        "std::array<char*, 3ul> >(int, std::array<char*, 3ul>)"
        for op in ("Add", "Mul")
    ]
    kernels = [Kernel(name, "", op, "", "", 1) for op, name in enumerate(names)]

    for width in (40, 50, 60, 80):
        assert choose_kernel(kernels, short_name(names[1], width)).op == 1


@pytest.mark.parametrize(
    "messages",
    [
        [Message(99, 0, b"")],
        [Message(Says.ENGINE, 64, b"x")],
        [Message(Says.ENGINE, 0, bytes(32768))] * 33,
        [Message(Says.ELF, 1, b"x")],
        [Message(Says.CODE_OBJECT, 1, b"short")],
        [CODE._replace(number=4097)],
        [CODE, CODE],
        [CODE, Message(Says.IMAGE, 1, b"x")],
    ],
)
def test_a_hook_that_talks_nonsense_leaves_no_files(tmp_path, messages):
    with pytest.raises(NonsenseError), empty_folder(tmp_path / "trace") as folder:
        list(map(Saver(folder, buffer_mib=1).take, messages))

    assert not (tmp_path / "trace").exists()


@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
def test_a_file_that_is_swapped_for_a_link_leads_nowhere(tmp_path, link):
    (precious := tmp_path / "precious").write_text("as it was")
    with empty_folder(tmp_path / "trace") as folder:
        folder.append("data", b"first")
        (tmp_path / "trace/data").unlink()
        link(tmp_path / "trace/data", precious)
        folder.append("data", b"second")

    assert precious.read_text() == "as it was"


def test_a_folder_that_is_or_becomes_a_link_leads_nowhere(tmp_path):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    with empty_folder(output := tmp_path / "trace") as folder:
        output.rename(tmp_path / "moved")
        output.symlink_to(elsewhere)
        folder.append("data", b"bytes")
    with pytest.raises(SettingsError, match="is a link"), empty_folder(output):
        pass

    assert list(elsewhere.iterdir()) == []


def test_the_files_are_for_their_maker_alone(tmp_path):
    with empty_folder(tmp_path / "trace") as folder:
        folder.append("data", b"another user's code")

    assert (tmp_path / "trace/data").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("elf", [b"", b"\x7fELF\x02\x01" + b"\xff" * 200, bytes(200)])
def test_bytes_that_are_no_elf_are_not_kept(tmp_path, elf):
    with empty_folder(tmp_path / "trace") as folder:
        saver = Saver(folder, buffer_mib=1)
        for message in CODE, Message(Says.ELF, 1, elf), Message(Says.IMAGE, 1, elf):
            saver.take(message)
        saver.finish_code_object()

    assert [(code.uri, code.file) for code in saver.code_objects] == [("../\\x1b", None)]
    assert list(folder.path.iterdir()) == []
