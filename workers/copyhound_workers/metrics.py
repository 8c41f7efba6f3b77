"""What Prometheus scrapes. The alerts and the dashboard are written against these names.

Times and readiness are each worker's own, so queries add them up. The rest is the state of the whole
service, which every worker reports alike, so queries take its maximum.
"""

from collections.abc import Callable, Iterator

from prometheus_client import Counter, Histogram, Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from copyhound_workers import outages
from copyhound_workers.service import Service
from copyhound_workers.status import Status, survey

_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300)

STAGE_SECONDS = Histogram("copyhound_stage_seconds", "Time spent on one entry.", ["stage"], buckets=_BUCKETS)
VERDICT_SECONDS = Histogram(
    "copyhound_verdict_seconds", "From an upload event to its verdict.", buckets=_BUCKETS
)
OUTAGES = Counter("copyhound_outages", "Times that Redis or the object store held up a worker.", ["stage"])


def _gauge(name: str, meaning: str, label: str, values: dict[str, float]) -> Metric:
    family = GaugeMetricFamily(f"copyhound_{name}", meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family


def _families(status: Status) -> Iterator[Metric]:
    for name, meaning, field in (
        ("backlog", "Entries not yet answered.", "backlog"),
        ("pending", "Entries that a worker has taken.", "pending"),
        ("oldest_pending_seconds", "Age of the oldest entry not yet answered.", "oldest_seconds"),
    ):
        yield _gauge(
            name, meaning, "stream", {stream.name: getattr(stream, field) for stream in status.streams}
        )
    for name, meaning, field in (
        ("index_references", "References in a replica.", "references"),
        ("index_lag", "Catalogue changes that a replica has yet to apply.", "lag"),
    ):
        yield _gauge(name, meaning, "replica", {each.name: getattr(each, field) for each in status.replicas})
    readers = GaugeMetricFamily(
        "copyhound_reader_oldest_seconds",
        "Age of what a platform's group has yet to read.",
        labels=["stream", "group"],
    )
    for reader in status.readers:
        readers.add_metric([reader.stream, reader.group], reader.oldest_seconds)
    yield readers
    verdicts = CounterMetricFamily(
        "copyhound_verdicts", "Verdicts issued, revisions included.", labels=["verdict"]
    )
    for verdict, count in status.verdicts.items():
        verdicts.add_metric([verdict], count)
    yield verdicts
    yield CounterMetricFamily("copyhound_dead_letters", "Dead letters written.", status.dead_letters_ever)
    for name, meaning, value in (
        ("dead_letters_waiting", "Dead letters that nobody has replayed or discarded.", status.dead_letters),
        ("index_replicas", "Index replicas that are serving.", len(status.replicas)),
        ("references", "References in the catalogue.", status.references),
        ("catalogue_sequence", "The latest change of the catalogue.", status.sequence),
        ("revision_lag", "Catalogue changes not yet applied to past uploads.", status.revision_lag),
        ("notifications_waiting", "Bucket notifications not yet read.", status.notifications),
        ("open_reviews", "Cases that wait for a person.", status.open_reviews),
        ("floods", "References that match implausibly many uploads.", status.floods),
        ("redis_used_bytes", "Memory that Redis uses.", status.memory_used),
        ("redis_limit_bytes", "Redis's maxmemory, or 0.", status.memory_limit),
        ("redis_durable", "1 if Redis syncs every write and evicts nothing.", status.durable),
        ("intake_paused", "1 while extract leaves new events waiting.", status.intake_paused),
    ):
        yield GaugeMetricFamily(f"copyhound_{name}", meaning, value)


class ServiceCollector(Collector):
    def __init__(self, service: Service, stage: str, loaded: Callable[[], bool]) -> None:
        self._service, self._stage, self._loaded = service, stage, loaded

    def collect(self) -> Iterator[Metric]:
        yield _gauge("worker_ready", "1 once this worker has loaded.", "stage", {self._stage: self._loaded()})
        reachable = self._service.reachable()
        yield GaugeMetricFamily("copyhound_servers_up", "1 if Redis and the object store answer.", reachable)
        try:
            yield from _families(survey(self._service))
        except outages.OUTAGES:
            return
