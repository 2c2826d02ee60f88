import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import trio
import trio.testing
from hypothesis import given, settings
from hypothesis import strategies as st

from telemetry.names import bounded, printable, short_name
from telemetry.names.demangler import Demangler

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=300)

# From g++: a generic kernel, given a lambda that wraps a lambda of a function in an anonymous
# namespace.
NESTED_LAMBDAS = (
    b"_ZN3lib10map_kernelILi128EZNS_6launchIZZNS_12_GLOBAL__N_112clamp_valuesERNS_4IterEENKUlvE_"
    b"clEvEUlN3num4HalfEE_EEvS4_RKT_EUliE_EEviT0_"
)
TOO_DEEP = b"_Z1f" + b"P" * 65_000 + b"i"


def mangled(identifier):
    return f"_Z{len(identifier)}{identifier}v".encode()


def exponential(identifier="f", doublings=33):
    """f(a, p<a, a>, p<p<a, a>, p<a, a>>, ...), in about ten bytes a doubling."""
    earlier = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"[:doublings]
    parameters = "1a1pIS_S_E" + "".join(f"S0_IS{each}_S{each}_E" for each in earlier)
    return f"_Z{len(identifier)}{identifier}{parameters}".encode()


def slow(repeats):
    """Takes time but no memory: a large type is printed, then erased as part of an empty pack."""
    doublings = "".join(f"S1_IS{each}_S{each}_E" for each in "23456789ABCDEFG")
    return f"_Z1fIJEEv1a1pIS0_S0_E{doublings}{'DpS1_IT_SH_E' * repeats}".encode()


def workers(parent=None):
    """The ids of a process's demangling children, those not yet reaped included."""
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            _, ppid, _, session = (folder / "stat").read_text().rpartition(")")[2].split()[:4]
            command = (folder / "cmdline").read_bytes()
        except OSError:
            continue
        is_worker = b"names/worker.py" in command or (not command and session == folder.name)
        if is_worker and int(ppid) == (parent or os.getpid()):
            found.append(int(folder.name))
    return found


@pytest.fixture
async def demangler():
    instance = Demangler()
    yield instance
    await instance.aclose()


@pytest.mark.parametrize(
    ("raw", "text"),
    [
        (b"void f<int>(char*)", "void f<int>(char*)"),
        ("größe_核".encode(), "größe_核"),
        (b"\x1b[2Ja\r\n\0", r"\x1b[2Ja\x0d\x0a\x00"),
        ("a\u202eb\u2066".encode(), r"a\u202eb\u2066"),
        (b"\xc2\x9b \x9b", r"\u009b \x9b"),
        (b"\xed\xa0\x80", r"\xed\xa0\x80"),
        (rb"a\b \x1b", r"a\b \x5cx1b"),
    ],
)
def test_printable_escapes_only_what_is_unsafe(raw, text):
    assert printable(raw) == text


def unescape(text):
    def original(escape):
        kind, code = escape[0][1:2], int(escape[0][2:], 16)
        return bytes([code]) if kind == b"x" else chr(code).encode()

    return re.sub(rb"\\(x..|u....|U........)", original, text.encode())


@seeded
@given(st.binary() | st.text().map(str.encode) | st.text("\\xuU05c\0").map(str.encode))
def test_any_bytes_become_printable_and_stay_distinct(raw):
    text = printable(raw)
    assert text.isprintable()
    assert unescape(text) == raw


@seeded
@given(st.text(min_size=1, max_size=5), st.integers(0, 2100))
def test_bounded_fits_and_changes_only_long_names(unit, repeats):
    name = unit * repeats
    result = bounded(name)
    assert len(result.encode()) <= 2048
    assert (result == name) == (len(name.encode()) <= 2048)
    assert result[:500] == name[:500]


def test_bounded_is_the_same_on_every_run():
    assert bounded("k" * 2048) == "k" * 2048
    assert bounded("k" * 2049) == "k" * 2028 + "…#3ac28ae2bc280817"


async def test_long_names_that_differ_only_at_the_end_stay_apart(demangler):
    arguments = b"".join(b"Li%dE" % number for number in range(10_000, 11_300))
    names = [b"_Z4gemmI" + arguments + last + b"Evv" for last in (b"f", b"d")]
    assert len(names[0]) > 10_000
    first, second = await demangler.demangle(names)
    assert first != second
    assert short_name(first) != short_name(second)
    for name in (first, second):
        assert name.startswith("void gemm<10000, 10001, ")
        assert len(name.encode()) <= 2048


async def test_results_are_in_order_and_unmangled_names_come_back_as_they_are(demangler):
    expected = {
        b"_ZN4demo6reduceIfLi256EEEvm": "void demo::reduce<float, 256>(unsigned long)",
        b"triton_poi_fused_0": "triton_poi_fused_0",
        b"i": "i",
        b"": "",
        b"_Z": "_Z",
        b"_Z9short": "_Z9short",
        b"_Z1fv\0_Z1gv": r"_Z1fv\x00_Z1gv",
        b"_Z1\xffv": r"_Z1\xffv",
        b"_Z2\x1bcv": r"\x1bc()",
    }
    assert await demangler.demangle([*expected] * 2) == [*expected.values()] * 2


async def test_lambdas_and_anonymous_namespaces_demangle_and_shorten(demangler):
    (name,) = await demangler.demangle([NESTED_LAMBDAS])
    assert "lib::(anonymous namespace)::clamp_values(lib::Iter&)::'lambda'()" in name
    assert short_name(name) == "lib::map_kernel<128, launch<clamp_values::λ(Half)>>"
    assert short_name(name, 32) == "lib::map_kernel<…clamp_values…>"


async def test_the_longest_name_and_large_expansions_demangle(demangler):
    longest = b"_Z1f" + b"i" * 65_532
    results = await demangler.demangle(
        [longest, exponential(doublings=15), slow(1), longest + b"i"]
    )
    assert [name[:10] for name in results] == [
        "f(int, int",
        "f(a, p<a, ",
        "void f<>(a",
        "_Z1fiiiiii",
    ]


@pytest.mark.parametrize(
    "bad", [exponential(), TOO_DEEP, slow(5000)], ids=["exponential", "deep", "slow"]
)
async def test_a_name_that_kills_the_worker_costs_only_itself(demangler, bad):
    for _ in range(2):  # With a new worker, then with one that is already running.
        results = await demangler.demangle([bad, b"_Z1av", bad + b"i", b"_Z1bv"])
        assert results == [bounded(bad.decode()), "a()", bounded(bad.decode() + "i"), "b()"]


async def test_thousands_of_fatal_names_restart_few_workers_and_spare_other_calls(
    demangler, monkeypatch
):
    starts = []
    open_process = trio.lowlevel.open_process

    async def counted(command, **options):
        starts.append(command)
        return await open_process(command, **options)

    monkeypatch.setattr(trio.lowlevel, "open_process", counted)
    fatal = [exponential(f"f{number}") for number in range(5000)]
    finished = []

    async def call(names):
        finished.append(await demangler.demangle(names))

    async with trio.open_nursery() as nursery:
        nursery.start_soon(call, fatal)
        await trio.testing.wait_all_tasks_blocked()
        nursery.start_soon(call, [b"_Z4goodv"])
    assert finished == [["good()"], [name.decode() for name in fatal]]
    assert len(starts) < 50


async def test_thousands_of_malformed_names_do_not_cost_the_good_ones(demangler):
    malformed = [b"_Z99x%d" % number for number in range(5000)]
    assert (await demangler.demangle([*malformed, b"_Z4goodv"]))[-1] == "good()"


def test_any_bytes_give_one_exportable_name_each():
    damaged = st.builds(
        lambda at, noise: NESTED_LAMBDAS[:at] + noise + NESTED_LAMBDAS[at + 1 :],
        st.integers(0, len(NESTED_LAMBDAS)),
        st.binary(max_size=3),
    )
    names = []

    @seeded
    @given(st.binary() | st.binary().map(b"_Z".__add__) | damaged)
    def collect(name):
        names.append(name)

    async def demangle_all():
        instance = Demangler()
        try:
            return await instance.demangle(names)
        finally:
            await instance.aclose()

    collect()
    results = trio.run(demangle_all)
    assert len(results) == len(names)
    assert all(name.isprintable() and len(name.encode()) <= 2048 for name in results)


async def test_concurrent_calls_get_their_own_answers_from_one_worker(demangler):
    async def call(task):
        identifiers = [f"k{task}_{number}" for number in range(200)]
        results = await demangler.demangle([mangled(each) for each in identifiers])
        assert results == [f"{each}()" for each in identifiers]

    async with trio.open_nursery() as nursery:
        for task in range(10):
            nursery.start_soon(call, task)
    assert len(workers()) == 1


async def test_no_process_starts_for_plain_names(demangler):
    assert await demangler.demangle([b"nvjet_tst_64x8", b"_kernel"]) == [
        "nvjet_tst_64x8",
        "_kernel",
    ]
    assert workers() == []


async def test_the_worker_has_its_own_session_and_no_hooks(demangler, monkeypatch):
    monkeypatch.setenv("LD_PRELOAD", "libm.so.6")
    monkeypatch.setenv("HSA_TOOLS_LIB", "libm.so.6")
    await demangler.demangle([b"_Z1fv"])
    (pid,) = workers()
    assert os.getsid(pid) == pid
    assert b"libm.so.6" not in await trio.Path(f"/proc/{pid}/environ").read_bytes()


async def test_an_idle_worker_is_reaped_and_replaced_on_demand():
    instance = Demangler(idle_s=0.2)
    assert await instance.demangle([b"_Z1fv"]) == ["f()"]
    with trio.fail_after(10):
        while workers():  # noqa: ASYNC110
            await trio.sleep(0.05)
    assert await instance.demangle([b"_Z1gv"]) == ["g()"]
    await instance.aclose()


@pytest.fixture
async def stopped_worker(demangler):
    await demangler.demangle([b"_Z1fv"])
    (pid,) = workers()
    os.kill(pid, signal.SIGSTOP)


async def test_a_cancelled_call_leaves_no_answers_for_the_next(demangler, stopped_worker):
    with trio.move_on_after(0.05) as scope:
        await demangler.demangle([b"_Z5stalev"])
    assert scope.cancelled_caught
    assert await demangler.demangle([b"_Z5freshv"]) == ["fresh()"]


async def test_closing_ends_the_worker_and_releases_waiting_calls(demangler, stopped_worker):
    async def call():
        assert await demangler.demangle([b"_Z1gv"]) == ["_Z1gv"]

    async with trio.open_nursery() as nursery:
        nursery.start_soon(call)
        nursery.start_soon(call)
        await trio.testing.wait_all_tasks_blocked()
        await demangler.aclose()
    assert workers() == []


async def test_a_silent_worker_is_given_up_and_later_replaced(
    demangler, stopped_worker, mock_clock
):
    async def let_time_pass():
        await trio.testing.wait_all_tasks_blocked()
        mock_clock.jump(21)

    async with trio.open_nursery() as nursery:
        nursery.start_soon(let_time_pass)
        assert await demangler.demangle([b"_Z1gv"]) == ["_Z1gv"]
    mock_clock.jump(61)
    assert await demangler.demangle([b"_Z1gv"]) == ["g()"]


@pytest.mark.parametrize("python", ["/nonexistent/python", "/bin/false"])
async def test_without_a_worker_names_stay_mangled_with_one_warning(
    demangler, python, monkeypatch, caplog
):
    monkeypatch.setattr(sys, "executable", python)
    for _ in range(2):
        assert await demangler.demangle([b"_Z1fv"]) == ["_Z1fv"]
    (warning,) = caplog.messages
    assert "stay mangled" in warning


def test_the_worker_ends_when_its_parent_is_killed():
    program = (
        "import trio; from telemetry.names.demangler import Demangler;"
        "demangler = Demangler(idle_s=600);"
        "print(trio.run(demangler.demangle, [b'_Z1fv']), flush=True); input()"
    )
    with subprocess.Popen(
        [sys.executable, "-c", program], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as parent:
        assert parent.stdout.readline() == b"['f()']\n"
        (pid,) = workers(parent.pid)
        parent.kill()

    def is_running():
        try:
            return bool(Path(f"/proc/{pid}/cmdline").read_bytes())
        except OSError:
            return False

    deadline = time.monotonic() + 10
    while is_running() and time.monotonic() < deadline:
        time.sleep(0.02)
    assert not is_running()


def test_importing_loads_neither_trio_nor_the_demangler():
    program = "import sys, telemetry.names; print({'trio', 'pycxxfilt'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program]) == b"set()\n"


ADD = (
    "void at::native::vectorized_elementwise_kernel<4, at::native::CUDAFunctor_add<c10::BFloat16>, "
    "std::array<char*, 3ul> >(int, ...)"
)
COPY = (
    "void at::native::elementwise_kernel<128, 4, at::native::gpu_kernel_impl_nocast<at::native::"
    "direct_copy_kernel_cuda(at::TensorIteratorBase&)::{lambda()#3}::operator()() const::"
    "{lambda(float)#1}>(at::TensorIteratorBase&)::{lambda(int)#1}>(int)"
)
FOLD = (
    "void lib::detail::fold_kernel<512, lib::FoldOp<float, lib::call_wrapper<float, "
    "lib::(anonymous namespace)::MaxFunctor<float>>, unsigned int>>(lib::Arguments)"
)


@pytest.mark.parametrize(
    ("name", "width", "short"),
    [
        ("void demo::sim_busy_reduce<float, 256>(unsigned long)", 80, None),
        ("void demo::sim_busy_reduce<float, 256>(unsigned long) (.kd)", 33, None),
        ("void demo::sim_busy_reduce<float, (int)256>(unsigned long) [clone .kd]", 80, None),
        ("std::enable_if<1 < 2, void>::type demo::sim_busy_reduce<float, 256u>(T)", 80, None),
        (
            "void demo::sim_busy_reduce<float, 256>(unsigned long)",
            30,
            "demo::sim_busy_reduce<float…>",
        ),
        ("(anonymous namespace)::step(float const*, int)", 80, "step"),
        ("void Solver<double>::step(int)", 80, "Solver<double>::step"),
        (ADD, 80, "vectorized_elementwise_kernel<4, CUDAFunctor_add<BFloat16>, array<char*, 3>>"),
        (ADD, 48, "vectorized_elementwise_kernel<…CUDAFunctor_add…>"),
        (ADD, 32, "vectorized_e…<…CUDAFunctor_add…>"),
        (COPY, 80, "elementwise_kernel<128, 4, …direct_copy_kernel_cuda::λ(float)>"),
        (COPY, 48, "elementwise_kernel<…direct_copy_kernel_cuda…>"),
        (
            COPY[: COPY.index("{lambda(float)")] + "...>",
            48,
            "elementwise_kernel<…direct_copy_kernel_cuda…>",
        ),
        (FOLD, 48, "lib::fold_kernel<512, …MaxFunctor<float>…>"),
        (
            "void lib::run<lib::only_sm90<lib::Attention<64, 128>>>(P)",
            28,
            "lib::run<…Attention<64…>>",
        ),
        ("Cijk_Ailk_Bljk_SB_MT64x64x16", 16, "Cijk_Ailk_Bljk_…"),
    ],
)
def test_short_name_keeps_what_tells_kernels_apart(name, width, short):
    assert short_name(name, width) == (short or "demo::sim_busy_reduce<float, 256>")


@pytest.mark.parametrize(
    "name", ["", "_OTHER", "nvjet_tst_64x8", "my kernel (v2)", "a > b, c", "<b>x</b>", "a<b>c"]
)
def test_short_name_leaves_text_that_is_not_cpp(name):
    assert short_name(name) == name


PIECES = [*"<>(){}[], *…λ", "::", "void ", "f", "AFunctor", "7ul", "'lambda'", "{lambda", "#1}"]


@settings(seeded, max_examples=1500)
@given(
    st.text()
    | st.lists(st.sampled_from(PIECES), max_size=40).map(lambda pieces: "k<" + "".join(pieces))
    | st.builds(
        lambda name, at: name[:at], st.sampled_from([ADD, COPY, FOLD]), st.integers(0, 250)
    ),
    st.integers(-1, 100),
)
def test_short_name_of_any_text_fits(name, width):
    short = short_name(name, width)
    assert len(short) <= max(width, 0)
    assert bool(short) == (bool(name) and width > 0)


@pytest.mark.parametrize("unit", ["AFunctor<", "(", "a, ", "a::", "long ", "…"])
def test_short_name_survives_huge_and_deep_names(unit):
    short = short_name("void kernel<" + unit * 100_000)
    assert "kernel" in short
    assert len(short) <= 80
