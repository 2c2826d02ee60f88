"""Which rank is to blame, among those of one node."""

import pytest

from telemetry.collector.launchers import job_and_rank
from telemetry.events import Work
from tests.diagnosis.paced import MIB, NCCL, Process, Run, work


def rank(number, job="j", **resource):
    attributes = {"gputap.rank": number, "gputap.job.id": job}
    return Process(f"{job}{number}{resource}", **attributes, **resource)


def step(compute, waiting, kernels=1000, collectives=100, **others):
    return {"kernels": {"k": work(kernels, compute), NCCL: work(collectives, waiting), **others}}


EVEN, FAST, SLOW = step(0.85, 0.1), step(0.5, 0.45), step(0.9, 0.05)
JOINS, WAITS = {"kernels": {NCCL: Work(1)}, "stands_at": NCCL}, {"stands_at": NCCL, "busy": 1}
SAVES = {"copies": {"device_to_host": Work(100, 4096 * MIB)}}


def blamed(run):
    evidence = [finding.evidence for _, finding in run.ever if finding.kind == "straggler"]
    return {(each["gputap.straggler.rank"], each["gputap.straggler.cause"]) for each in evidence}


def job(size=4):
    ranks = [rank(number) for number in range(size)]
    return ranks, Run().play(40, dict.fromkeys(ranks, EVEN))


def stall(run, ranks, culprit, seconds, doing, at_first=None):
    run.play(1, dict.fromkeys(ranks, JOINS) | {culprit: at_first or doing})
    return run.play(seconds, dict.fromkeys(ranks, WAITS) | {culprit: doing})


@pytest.mark.parametrize(
    ("doing", "why"), [(SLOW, "computes for 90% to their 50%"), (step(0.5, 0.05), "idle for 45%")]
)
def test_the_rank_least_in_collectives_is_the_slow_one(doing, why):
    ranks, run = job()
    run.play(45, dict.fromkeys(ranks, FAST) | {ranks[2]: doing})
    assert {process for process, _ in run.ever} == {ranks[2]}
    assert why in run.holding[ranks[2]][0].sentence
    assert not run.play(30, dict.fromkeys(ranks, EVEN)).holding[ranks[2]]


def test_the_summary_has_a_row_for_each_rank_and_blames_the_slow_one():
    summary = Run().play(45, {rank(1): SLOW, rank(0): FAST, Process(): SLOW}).summary()
    rows = [(r.rank, r.compute_share, r.collective_share, r.collectives) for r in summary.ranks]
    assert rows == [(0, 0.5, 0.45, 4500), (1, 0.9, 0.05, 4500)]
    assert summary.verdict.sentence.startswith("Rank 1 is slow")


@pytest.mark.parametrize(
    "doings",
    [
        pytest.param(lambda: {rank(0): FAST, rank(1, "other"): SLOW}, id="another job"),
        pytest.param(lambda: {rank(0): FAST, rank(1, uid=7): SLOW}, id="another user"),
        pytest.param(
            lambda: {rank(0): FAST, rank(1, **{"k8s.namespace.name": "b"}): SLOW},
            id="another namespace",
        ),
        pytest.param(lambda: {rank(0): FAST, rank(1): SLOW, rank(1, a=1): FAST}, id="one id twice"),
        pytest.param(lambda: {rank(0): FAST, rank(1): step(0.9, 0.05, 1500)}, id="more layers"),
        pytest.param(lambda: {rank(0): FAST, rank(1): step(0.9, 0.05, 500, 50)}, id="an end stage"),
        pytest.param(
            lambda: {rank(0): FAST, rank(1): step(0.5, 0.05, head=work(10, 0.4))}, id="a last stage"
        ),
        pytest.param(lambda: {rank(0): step(0.7, 0.25), rank(1): EVEN}, id="a small gap"),
        pytest.param(lambda: {rank(0): FAST, rank(1): SLOW | SAVES}, id="saving all the time"),
        pytest.param(
            lambda: {rank(0): FAST, rank(1): step(0.9, 0, **{NCCL: Work(100, time_ns=10**7)})},
            id="no samples",
        ),
    ],
)
def test_ranks_that_cannot_be_compared_are_not(doings):
    assert not blamed(Run().play(60, doings()))


def test_one_slow_spell_is_not_a_slow_rank():
    ranks, run = job()
    run.play(15, dict.fromkeys(ranks, step(0.1, 0.9)) | {ranks[0]: step(0.1, 0.01)})
    assert not blamed(run.play(40, dict.fromkeys(ranks, EVEN)))


@pytest.mark.parametrize(
    ("doing", "at_first", "cause", "words"),
    [
        ({}, None, "silent", "after 4,000 collectives to the others' 4,001, and 3 ranks"),
        ({"kernels": {"k": work(10, 0.5)}}, None, "behind", "it goes on working"),
        ({"stands_at": "k"}, JOINS | {"stands_at": "k"}, "behind", "it stands at k"),
    ],
)
def test_the_rank_that_is_not_in_the_collective_is_blamed(doing, at_first, cause, words):
    ranks, run = job()
    stall(run, ranks, ranks[1], 70, doing, at_first)
    assert blamed(run) == {(1, cause)}
    assert words in run.holding[ranks[1]][0].sentence
    assert not run.play(1, dict.fromkeys(ranks, EVEN)).holding[ranks[1]]


def test_the_first_of_the_survivors_tells_of_a_rank_that_died():
    (dead, *others), run = job()
    run.play(1, dict.fromkeys(others, JOINS) | {dead: {"ended": True}})
    run.play(70, dict.fromkeys(others, WAITS))
    assert blamed(run) == {(0, "died")}
    assert {process for process, _ in run.ever} == {others[0]}
    assert run.summary().verdict.sentence.startswith("Rank 0 has died")


def test_a_rank_that_is_saving_gets_ten_times_as_long():
    ranks, run = job()
    assert not blamed(stall(run, ranks, ranks[0], 500, {}, SAVES))
    run.play(110, dict.fromkeys(ranks, WAITS) | {ranks[0]: {}})
    assert blamed(run) == {(0, "silent")}


def test_a_rank_that_is_still_starting_is_not_blamed():
    ranks = [rank(0), rank(1)]
    run = Run().play(2, dict.fromkeys(ranks, EVEN))
    assert not blamed(stall(run, ranks, ranks[0], 200, {}))


def test_a_rank_that_is_not_traced_is_not_silent():
    ranks, run = job()
    run.play(1, dict.fromkeys(ranks, EVEN) | {ranks[0]: {"level": "off"}})
    assert not blamed(stall(run, ranks, ranks[0], 100, {}))


def test_victims_of_a_rank_elsewhere_do_not_blame_each_other():
    ranks, run = job()
    run.play(1, dict.fromkeys(ranks, JOINS) | {ranks[0]: {}})
    run.play(1, dict.fromkeys(ranks, JOINS))
    assert not blamed(run.play(100, dict.fromkeys(ranks, WAITS)))


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ("RANK=3 TORCHELASTIC_RUN_ID=none MASTER_ADDR=n1 MASTER_PORT=29500", (3, "n1:29500")),
        ("RANK=3 TORCHELASTIC_RUN_ID=7 MASTER_ADDR=127.0.0.1 MASTER_PORT=1", (3, "7@train-2:1")),
        ("RANK=3 SLURM_PROCID=0 SLURM_JOB_ID=88 SLURM_STEP_ID=1", (3, "88.1")),
        ("OMPI_COMM_WORLD_RANK=5 PMIX_NAMESPACE=prterun-n1-9@1", (5, "prterun-n1-9@1")),
        ("OMPI_COMM_WORLD_RANK=5 OMPI_MCA_ess_base_jobid=4242", (5, "4242")),
        ("PMI_RANK=2 PBS_JOBID=17.head", (2, "17.head")),
        ("PMI_RANK=2", (2, "train-2/99")),
        ("JOB_COMPLETION_INDEX=2", (2, "train")),
        ("SLURM_JOB_ID=88", ()),
    ],
)
def test_job_and_rank_come_from_the_launcher(variables, expected):
    parsed = dict(each.encode().split(b"=") for each in variables.split())
    assert tuple(job_and_rank(parsed, b"train-2", 99).values()) == expected
