"""The helpers that other tests trust."""


def test_lines_that_came_with_the_one_that_was_read_are_not_lost(gputap):
    process = gputap.spawn(["sh", "-c", r"printf 'a\nb\n'; printf 'c\nd\n' >&2"])
    assert (process.stdout.readline(), process.stderr.readline()) == ("a\n", "c\n")

    rest = gputap.finish(process)

    assert (rest.stdout, rest.stderr) == ("b\n", "d\n")
