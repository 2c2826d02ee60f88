"""PromQL that gives one answer, however the backend has stored the metrics.

- A name may lack its suffixes, so each is asked for both ways.
- VictoriaMetrics has no `instance` or `target_info` for what is pushed to it. It has every resource
  attribute on every series, and other stores may have some.
- A series may be there twice, as when its collector is scraped under new labels.

So a reading is cut down to its process and its own attributes, and all else is joined to it.
"""

from dataclasses import dataclass, replace

RATE, RANGE, NOW = "$__rate_interval", "$__range", "5m"


def selector(name: str, *matchers: str) -> str:
    inside = ", ".join(filter(None, matchers))
    return f"{name}{{{inside}}}" if inside else name


def with_label(series: str, label: str, *sources: str) -> str:
    """`label` is taken from the first of `sources` that a series has."""
    for source in reversed(sources):
        series = f'label_replace({series}, "{label}", "$1", "{source}", "(.+)")'
    return series


def with_instance(series: str) -> str:
    return with_label(series, "instance", "service_instance_id")


@dataclass(frozen=True)
class Metric:
    """Each method gives one series for each process and set of `labels`."""

    name: str
    suffix: str = ""
    labels: str = "hw_id"
    matchers: tuple[str, ...] = ()

    def where(self, *matchers: str) -> "Metric":
        return replace(self, matchers=self.matchers + matchers)

    def read(self, form: str = "{}") -> str:
        names = dict.fromkeys([self.name + self.suffix, self.name])
        either = " or ".join(form.format(selector(name, *self.matchers)) for name in names)
        kept = ", ".join(filter(None, ["instance", self.labels]))
        return f"max by ({kept}) ({with_instance(either)})"

    def rate(self, window: str = RATE) -> str:
        return self.read(f"rate({{}}[{window}])")

    def last(self, window: str = NOW) -> str:
        return self.read(f"last_over_time({{}}[{window}])")

    def most(self, window: str) -> str:
        return self.read(f"max_over_time({{}}[{window}])")

    def gain(self, window: str, pause: str = "1h") -> str:
        """Unlike increase(), this counts a series' first sample, which may be its only one.

        A series that had been silent for over `pause` is taken to be new.
        """
        before = self.read(f"last_over_time({{}}[{pause}] offset {window})")
        return f"({self.last(window)} - {before} >= 0 or {self.last(window)})"


@dataclass(frozen=True)
class Resources:
    """Those that match any of `choices`, as series whose value is 1."""

    choices: tuple[tuple[str, ...], ...]  # Each is a metric's name and its matchers.

    def where(self, *alternatives: str) -> "Resources":
        return Resources(tuple((*old, new) for old in self.choices for new in alternatives))

    def described(self, labels: str, window: str) -> str:
        """One series each, with `instance` and `labels`."""
        found = " or ".join(f"last_over_time({selector(*each)}[{window}])" for each in self.choices)
        found, wanted = with_instance(found), labels.split(", ")
        for label, sources in _DERIVED.items():
            if label in wanted:
                found = with_label(found, label, *sources)
        if "process" in wanted:
            found = with_label(found, "process", "k8s_pod_name", "host_name")
            found = f'label_join({found}, "process", "/", "process", "process_pid")'
        if "service" in wanted:
            found = f'label_replace({found}, "service", "$1", "service", "(?:.*/)?(.*)")'
        if not labels:
            return f"group by (instance) ({found})"
        # Attributes that have changed would give two series, and fail the whole join.
        return f"topk by (instance) (1, group by (instance, {labels}) ({found}))"

    def join(self, series: str, labels: str = "", window: str = RATE) -> str:
        """Those of `series` that are theirs, with their `labels` added."""
        operator = f"* on (instance) group_left ({labels})" if labels else "and on (instance)"
        return f"(({series}) {operator} {self.described(labels, window)})"

    def by(self, aggregate: str, labels: str, series: str, window: str = RATE) -> str:
        return f"{aggregate} by ({labels}) {self.join(series, labels, window)}"


# Labels that have a value in Kubernetes and outside it.
_DERIVED = {
    "workload": ("gputap_workload", "service_name", "job"),
    "node": ("k8s_node_name", "host_name"),
    "service": ("service_name", "job"),
}
