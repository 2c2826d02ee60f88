"""What a pod is given in sidecar mode. tests/cluster shows that Kubernetes acts on it."""

from tests.kubernetes.sidecar.test_review import GPU, admit, pod

OURS = "/run/gputap/lib/libgputap_cuda.so"


def test_the_collector_is_a_native_sidecar_that_starts_before_all_that_it_traces():
    """Kubernetes stops those last, in reverse order, and a Job does not wait for them."""
    warm_up = {"name": "warm-up", "resources": {"limits": GPU}}
    spec = admit(pod({"initContainers": [warm_up]}))[0]["spec"]

    assert [each["name"] for each in spec["containers"]] == ["main"]
    assert [(each["name"], each.get("restartPolicy")) for each in spec["initContainers"]] == [
        ("gputap-deliver", None),
        ("gputap", "Always"),
        ("warm-up", None),
    ]


def test_no_variable_in_the_spec_hides_a_list_that_the_image_sets():
    (main,) = admit(pod())[0]["spec"]["containers"]

    assert [each["name"] for each in main["env"] if not each["name"].startswith("GPUTAP_")] == []
    assert "/etc/ld.so.preload" in [each["mountPath"] for each in main["volumeMounts"]]


def test_the_specs_own_preloads_gain_ours_once():
    once, _ = admit(pod(env=[{"name": "LD_PRELOAD", "value": "a.so"}]))
    (main,) = admit(once, image="gputap:2")[0]["spec"]["containers"]

    assert [e["value"] for e in main["env"] if e["name"] == "LD_PRELOAD"] == [f"a.so:{OURS}"]
