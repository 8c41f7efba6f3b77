"""Cases that need servers of their own: to secure them, stop them, or replace them."""

import subprocess
from contextlib import ExitStack

import pytest
import redis
from urllib3.exceptions import MaxRetryError

from benchmarks.service_harness import Cluster, Platform, eventually, make_service
from copyhound.catalogue import Rights
from copyhound_workers.local.processes import answers, free_port
from copyhound_workers.local.servers import Servers
from copyhound_workers.messages import ReferenceWithdrawn
from copyhound_workers.service import Service
from tests.conftest import program
from tests.service.fixtures import Stages, make_settings, states

pytestmark = pytest.mark.usefixtures("servers")  # For its check that the programs exist.


def test_tls_and_passwords_work_and_reach_no_log(tmp_path, photos):
    certificate, key, port = tmp_path / "public.crt", tmp_path / "private.key", free_port()
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test"
    names = ("-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key)
    subprocess.run([program("openssl"), *request.split(), *names], check=True, capture_output=True)
    tls = {"port": port, "cert-file": certificate, "key-file": key, "auth-clients": "no"}
    servers = Servers(
        tmp_path / "servers",
        redis_options=[str(word) for name in tls for word in (f"--tls-{name}", tls[name])],
    )
    servers.minio.command[-1] = str(tmp_path)  # Its folder of certificates.
    servers.minio.is_ready = lambda: True
    secure = {
        "redis_url": f"rediss://:{servers.passwords['redis']}@127.0.0.1:{port}/0",
        "s3_endpoint": f"https://127.0.0.1:{servers.minio_port}",
        "log_level": "debug",
    }
    settings = make_settings(servers, **secure, redis_ca_file=certificate, s3_ca_file=certificate)
    with servers.running(), Cluster(settings, tmp_path) as cluster:
        (worker,) = cluster.start("extract")
        platform = Platform(make_service(settings))
        trusting_nobody = Service(settings.model_copy(update={"redis_ca_file": None, "s3_ca_file": None}))
        with pytest.raises(redis.ConnectionError, match="CERTIFICATE_VERIFY_FAILED"):
            trusting_nobody.store.head()
        with pytest.raises(MaxRetryError, match="CERTIFICATE_VERIFY_FAILED"):
            trusting_nobody.store.read_blob("a")

        servers.redis.kill()
        eventually(
            lambda: not answers(f"{worker.url}/readyz") and "Connection to broker lost" in cluster.logs()
        )
        assert answers(f"{worker.url}/livez")
        servers.redis.start()
        worker.wait_until_ready()
        platform.register(photos["cat"], f"named {servers.passwords['secret']}")
        eventually(lambda: "named [secret]" in cluster.logs())
    assert [secret for secret in servers.passwords.values() if secret in cluster.logs()] == []


def test_a_backup_restores_the_catalogue_the_verdicts_and_the_waiting_work(tmp_path, photos, copies):
    """As docs/operations.md has it: Redis first, then the bucket."""
    old, new = Servers(tmp_path / "old"), Servers(tmp_path / "new")
    settings = make_settings(old, snapshot_changes=1, upkeep_seconds=0.002)
    with old.running(), ExitStack() as later:
        platform = Platform(make_service(settings))
        stages = Stages(platform.service)
        platform.register(photos["cat"], "cat", Rights(holder="Ann"))
        platform.upload("answered", copies["cat"])
        stages.drain()
        stages.index.duties()[1].run()
        platform.upload("waiting", copies["cat"])
        stages.drain("extract")
        backup = [
            program("redis-cli"),
            "-p",
            str(old.redis_port),
            "--rdb",
            new.folder / "redis" / "appendonly.aof",
        ]
        subprocess.run(backup, env={"REDISCLI_AUTH": old.passwords["redis"]}, check=True, capture_output=True)

        # Too late for the backup, and with a newer snapshot that the restored service must not believe.
        platform.send(ReferenceWithdrawn(reference_id="cat"))
        stages.drain()
        stages.index.duties()[1].run()

        later.enter_context(new.running())
        same = {name: getattr(settings, name) for name in ("prefix", "store_bucket", "buckets")}
        restored = Platform(make_service(make_settings(new, **same)))
        source = platform.service.objects
        for bucket in (source.own, platform.bucket):
            for listed in source.list(bucket):
                data = source.client.get_object(bucket_name=bucket, object_name=listed.key).read()
                restored.service.objects.write(listed.key, data, bucket)
        restored.announce("answered")
        restored.announce("new", "waiting")
        Stages(restored.service).drain()
        assert states(restored) == [
            ("answered", 1, "violation"),
            ("waiting", 1, "violation"),
            ("new", 1, "violation"),
        ]
        assert restored.service.catalogue.get("cat").rights.holder == "Ann"
