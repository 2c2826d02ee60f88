import pytest


@pytest.fixture
def resource(make_segment, follow):
    def of(*entries, collector=None):
        segment = make_segment(environment=b"".join(entry + b"\0" for entry in entries))
        return follow(segment, "metrics", collector).batch().process.resource

    return of


def test_a_process_names_its_own_service_and_rank(resource):
    attributes = resource(
        b"OTEL_SERVICE_NAME=llm",
        b"OTEL_RESOURCE_ATTRIBUTES=service.name=loses, team = a%2Cb ,",
        b"SLURM_PROCID=1",
        b"RANK=7",
    )
    assert attributes.pop("service.instance.id")
    assert attributes == {
        "service.name": "llm",
        "team": "a,b",
        "gputap.rank": 7,
        "gputap.job.id": "node-1/0",
        "host.name": "node-1",
        "process.pid": 1234,
        "process.parent_pid": 0,
        "process.executable.name": "train",
    }


def test_a_process_cannot_pass_as_another_pod_or_instance(resource):
    attributes = resource(
        b"OTEL_RESOURCE_ATTRIBUTES=k8s.pod.name=theirs,service.instance.id=x,service.name=own",
        collector={b"OTEL_RESOURCE_ATTRIBUTES": b"k8s.pod.name=ours", b"OTEL_SERVICE_NAME": b"any"},
    )
    assert (attributes["k8s.pod.name"], attributes["service.name"]) == ("ours", "own")
    assert attributes["service.instance.id"] != "x"


def test_malformed_attributes_are_discarded_whole(resource):
    attributes = resource(b"OTEL_RESOURCE_ATTRIBUTES=team=a,oops", b"RANK=-1")
    assert not {"team", "gputap.rank"} & attributes.keys()
    assert attributes["service.name"] == "unknown_service:train"


def test_bytes_that_are_not_text_are_escaped(resource):
    assert resource(b"OTEL_SERVICE_NAME=\xff\x1b[2J")["service.name"] == r"\xff\x1b[2J"
