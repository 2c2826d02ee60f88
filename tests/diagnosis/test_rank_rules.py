"""The Prometheus rules that blame a rank across nodes: under promtool, and on real metrics."""

import json
import re
from pathlib import Path

from tests.serve.scraper import listening
from tests.support.commands import synthetic_program
from tests.testbed.programs import eventually
from tests.testbed.prometheus import promtool, running_prometheus, scraping

RULES = Path(__file__).parents[2] / "configs/prometheus-ranks.rules.yaml"
# Minutes. Each job is well until the first.
TROUBLE, END = 10, 19


def series(job, rank, *, waits=0.1, kernels=10, then="goes on", steps=600, saves=False, space=""):
    """One rank's samples, two a minute."""
    instance, before, after = f"{job}-{rank}{space}", 2 * TROUBLE, 2 * (END - TROUBLE)

    def values(step, jump=0, later=None, first=0):
        later = step * (then == "goes on") if later is None else later
        rest = f"{first + step * before + jump}+{later}x{after}"
        return f"{first}+{step}x{before} {'stale' if then == 'dies' else rest}"

    stuck = then == "waits"
    identity = f',gputap_job_id="{job}",gputap_rank="{rank}",k8s_namespace_name="{space}"'
    metrics = {
        ("target_info", identity): values(0, first=1),
        ("gputap_hook_status", ',gputap_hook_state="off"'): values(0, jump=then == "is off"),
        ("gputap_traced_time_seconds_total", ""): values(30, later=30 * (then != "is off")),
        ("gputap_busy_time_seconds_total", ""): values(29),
        ("gputap_collective_time_seconds_total", ""): values(30 * waits),
        ("gputap_collective_launches_total", ""): values(steps, jump=stuck),
        ("gputap_kernel_launches_total", ""): values(steps * kernels),
        ("gputap_launch_age_seconds", ""): values(0, later=30 * (then in ("waits", "sleeps"))),
        ("gputap_finding_severity", ',gputap_finding_kind="stuck"'): values(0, jump=3 * stuck),
        ("gputap_copy_io_bytes_total", ',gputap_copy_direction="device_to_host"'): values(
            4, jump=saves << 33
        ),
    }
    if then == "is off":
        metrics["gputap_launch_age_seconds", ""] = f"0+0x{before} stale"
    return [
        {"series": f'{name}{{instance="{instance}"{labels}}}', "values": text}
        for (name, labels), text in metrics.items()
    ]


def stalled(job, then, **culprit):
    return [series(job, 0, then=then, **culprit), series(job, 1, then="waits", **culprit)]


def test_promtool_finds_each_culprit_and_no_look_alike(tmp_path):
    ranks = [
        *(series("slow", rank, waits=0.05 if rank == 2 else 0.4) for rank in range(4)),
        *stalled("silent", "sleeps"),
        *stalled("behind", "loops"),
        *stalled("gone", "dies"),
        *(series("even", rank, waits=0.4 + rank / 20) for rank in range(4)),
        *(series("stages", n, waits=0.1 + n % 2 / 2, kernels=10 + n % 2) for n in range(4)),
        series("namesakes", 0, waits=0.5, space="a"),
        series("namesakes", 1, space="b"),
        series("saving", 0, then="sleeps", saves=True),
        series("saving", 1, then="waits"),
        *stalled("starting", "sleeps", steps=1),
        *stalled("untraced", "is off"),
        *stalled("network", "waits"),
        series("over", 0, then="dies"),
        series("over", 1, then="dies"),
    ]
    culprits = {"Slow": ("slow", 2), "Silent": ("silent", 0), "Behind": ("behind", 0)}
    labels = '{{alertname="GpuRank{}",gputap_job_id="{}",gputap_rank="{}"}}'
    expected = [
        {"labels": labels.format(alert, *culprit), "value": 1}
        for alert, culprit in (culprits | {"Gone": ("gone", 0)}).items()
    ]
    ever = 'max_over_time(ALERTS{alertstate="firing"}[1h])'
    check = {
        "expr": f"count by (alertname, gputap_job_id, gputap_rank) ({ever})",
        "eval_time": f"{END}m",
        "exp_samples": expected,
    }
    test = {
        "interval": "30s",
        "input_series": [each for rank in ranks for each in rank],
        "promql_expr_test": [check],
    }
    file = tmp_path / "test.yaml"
    file.write_text(json.dumps({"rule_files": [str(RULES)], "tests": [test]}))
    status, output = promtool("test", "rules", file)
    assert status == 0, output


RANK = """
from telemetry.cli.scenarios import _steps
index, doing = int(sys.argv[1]), sys.argv[2]
gpu = SyntheticGpu.start(index)
queue = gpu.open_queue()
_steps.train(gpu, queue, 90 if doing in ("fast", "slow") else 9, 4000 if doing == "fast" else 26000)
if doing == "waits":
    _steps.wait_in_a_collective(gpu, queue, 90)
elif doing == "sleeps":
    time.sleep(90)
"""


def test_prometheus_blames_a_rank_on_another_node(gputap, tmp_path):
    """The rules are as shipped, but for their minutes, which become seconds."""
    text = re.sub(r"\[(\d+)m\]", lambda found: f"[{2 * int(found[1])}s]", RULES.read_text())
    rules = tmp_path / "rules.yaml"
    rules.write_text(re.sub(r"for: \dm", "for: 2s", text).replace(" 60", " 2"))
    nodes = [{"GPUTAP_DIR": str(tmp_path / name), "GPUTAP_STUCK_AFTER_S": "1"} for name in "ab"]
    first, second = (listening(gputap, env=node).url.removeprefix("http://") for node in nodes)
    config = scraping(first, static_configs=[{"targets": [first, second]}])
    config["global"]["evaluation_interval"] = "1s"
    jobs = {"slow": ("fast", "slow"), "silent": ("waits", "sleeps"), "gone": ("waits", "ends")}
    for index, (job, doings) in enumerate(jobs.items()):
        for rank, (node, doing) in enumerate(zip(nodes, doings, strict=True)):
            launcher = {"SLURM_JOB_ID": job, "SLURM_PROCID": str(rank)}
            gputap.spawn([*synthetic_program(RANK), str(index + 1), doing], node | launcher)

    def firing():
        found = prometheus.api("query", query='ALERTS{alertstate="firing"}')["result"]
        keys = ("alertname", "gputap_job_id", "gputap_rank")
        return {tuple(each["metric"][key] for key in keys) for each in found}

    with running_prometheus(
        tmp_path / "store", config | {"rule_files": [str(rules)]}
    ) as prometheus:
        eventually(firing, {(f"GpuRank{job.title()}", job, "1") for job in jobs}, timeout_s=60)
        shares = prometheus.promql(
            'rank:gputap_compute_time:share{gputap_job_id="slow"}', "gputap_rank"
        )
    assert shares["0"] < 0.5 < shares["1"]
