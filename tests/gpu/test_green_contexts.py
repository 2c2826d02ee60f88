from tests.support.tracing import trace


def test_memory_outlives_the_green_context_that_asked_for_it(build):
    result = trace([build("green", "-lcuda")], "light")

    assert (result.returncode, result.stderr) == (0, "")
    assert result.gpu.memory["device"].live_bytes == int(result.stdout) == 4 << 20
