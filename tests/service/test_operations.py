"""The files in ops/ and compose.yaml. No Docker engine is needed: their commands run as local processes."""

import json
import math
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
import urllib3
import yaml

from benchmarks.service_harness import Platform, eventually
from copyhound.catalogue import Rights
from copyhound_workers import keys
from copyhound_workers.local.processes import Process, free_port
from copyhound_workers.local.workers import COPYHOUND
from copyhound_workers.service import Service
from copyhound_workers.settings import Settings
from tests.conftest import program

ROOT = Path(__file__).parents[2]
RULES = yaml.safe_load((ROOT / "ops/prometheus/alerts.yml").read_text())["groups"][0]["rules"]
PANELS = json.loads((ROOT / "ops/grafana/dashboard.json").read_text())["panels"]


def compose(variables):
    command = [program("docker-compose"), "--env-file", "/dev/null", "config", "--format", "json"]
    return subprocess.run(command, cwd=ROOT, env=variables, capture_output=True, text=True)


@pytest.fixture(scope="module")
def passwords():
    return dict(
        line.split("=") for line in subprocess.check_output([ROOT / "ops/new-passwords"], text=True).split()
    )


@pytest.fixture(scope="module")
def services(passwords):
    return json.loads(compose(passwords | {"COPYHOUND_WATCH": "uploads/watched/"}).stdout)["services"]


def test_compose_has_no_default_for_any_password(passwords):
    assert len(set(passwords.values())) == len(passwords) == 5
    for name in passwords:
        result = compose(passwords | {name: ""})
        assert (result.returncode != 0, name in result.stderr) == (True, True)


def test_compose_publishes_on_loopback_only_and_checks_every_server(services):
    assert {port["host_ip"] for service in services.values() for port in service.get("ports", ())} == {
        "127.0.0.1"
    }
    assert [name for name, service in services.items() if "healthcheck" not in service] == ["buckets"]
    mounts = [
        mount for service in services.values() for mount in service["volumes"] if mount["type"] == "bind"
    ]
    assert {Path(mount["source"]).exists() for mount in mounts} == {True}
    assert re.findall(r"^USER (\S+)", (ROOT / "ops/Dockerfile").read_text(), re.MULTILINE) == ["10001"]


def test_each_alert_fires_in_a_rule_test_and_has_a_runbook_entry():
    folder = ROOT / "ops/prometheus"
    subprocess.run([program("promtool"), "check", "config", "prometheus.yml"], cwd=folder, check=True)
    subprocess.run([program("promtool"), "test", "rules", "alerts.test.yml"], cwd=folder, check=True)
    tests = yaml.safe_load((folder / "alerts.test.yml").read_text())["tests"]
    fired = {case["alertname"] for test in tests for case in test["alert_rule_test"] if case["exp_alerts"]}
    explained = re.findall(r"^## (\w+)$", (ROOT / "docs/runbook.md").read_text(), re.MULTILINE)
    assert {rule["alert"] for rule in RULES} == fired == set(explained)


class LocalCompose:
    """Runs compose's services with only their addresses and folders changed."""

    def __init__(self, services, folder):
        self.services, self.folder, self.processes = services, folder, []
        self.ports = {name: free_port() for name in services}

    def local(self, name, text):
        text = text.replace("0.0.0.0", "127.0.0.1")
        for host, port in (("redis", 6379), ("minio", 9000)):
            text = text.replace(f"{host}:{port}", f"127.0.0.1:{self.ports[host]}")
        text = re.sub(r"(^|:|-p )(6379|9000|9090|8750|8751)\b", rf"\g<1>{self.ports[name]}", text)
        for mount in self.services[name]["volumes"]:
            place = (
                self.folder / Path(mount["source"]).name
                if mount["type"] == "volume"
                else self.folder / "mounted"
            )
            place.mkdir(exist_ok=True)
            text = re.sub(rf"(^|=){mount['target']}\b", rf"\g<1>{place}", text)
        return text

    def environment(self, name):
        return {
            key: self.local(name, value) for key, value in self.services[name].get("environment", {}).items()
        }

    def healthy(self, name):
        kind, *words = self.services[name]["healthcheck"]["test"]
        words = [sys.executable if word == "python" else self.local(name, word) for word in words]
        environment = os.environ | self.environment(name)
        return (
            subprocess.run(words, shell=kind == "CMD-SHELL", env=environment, capture_output=True).returncode
            == 0
        )

    def start(self, name, *entry_point):
        command = [*entry_point, *(self.local(name, word) for word in self.services[name]["command"])]
        process = Process(name, command, self.folder / f"{name}.log", self.environment(name))
        process.is_ready = lambda: self.healthy(name) or bool(time.sleep(0.5))
        self.processes.append(process)
        process.start()
        return process


@pytest.fixture
def local(services, servers, tmp_path):
    program("curl"), program("wget"), program("redis-cli")
    local = LocalCompose(services, tmp_path)
    yield local
    for process in local.processes:
        process.kill()


def test_composes_own_commands_catch_a_copy_and_every_query_finds_its_series(local, photos, copies):
    local.start("redis").wait_until_ready()
    local.start("minio", "minio").wait_until_ready()
    assert local.start("buckets", *COPYHOUND).wait(120) == 0
    for process in [local.start(name, *COPYHOUND) for name in (*keys.INPUTS, "console")]:
        process.wait_until_ready(240)

    # Docker's DNS is what names the workers there.
    mounted = shutil.copytree(ROOT / "ops/prometheus", local.folder / "mounted", dirs_exist_ok=True)
    configuration = yaml.safe_load((mounted / "prometheus.yml").read_text())
    (job,) = configuration["scrape_configs"]
    (discovery,) = job.pop("dns_sd_configs")
    job["static_configs"] = [{"targets": [f"127.0.0.1:{local.ports[name]}" for name in discovery["names"]]}]
    configuration["global"]["scrape_interval"] = "1s"
    (mounted / "prometheus.yml").write_text(yaml.safe_dump(configuration))
    local.start("prometheus", program("prometheus")).wait_until_ready()

    def query(expression):
        url = f"http://127.0.0.1:{local.ports['prometheus']}/api/v1/query"
        reply = urllib3.request("GET", url, fields={"query": expression}).json()
        assert reply["status"] == "success", reply
        return [float(series["value"][1]) for series in reply["data"]["result"]]

    eventually(lambda: query("sum(copyhound_worker_ready)") == [3])
    variables = local.environment("extract")
    settings = Settings(**{key.removeprefix("COPYHOUND_").lower(): value for key, value in variables.items()})
    platform = Platform(Service(settings))
    platform.service.database.redis.xgroup_create("copyhound:verdicts", "shop", mkstream=True)
    platform.register(photos["cat"], "cat", Rights(published_at="2000-01-01"))
    eventually(platform.answers)
    platform.put("watched/copy.jpg", copies["cat"])
    eventually(lambda: query('max(copyhound_verdicts_total{verdict="violation"})') == [1])
    assert platform.latest("uploads/watched/copy.jpg")["matches"][0]["reference_id"] == "cat"

    for target in (target for panel in PANELS for target in panel["targets"]):
        eventually(lambda: (values := query(target["expr"])) and not any(map(math.isnan, values)))  # noqa: B023
    for rule in RULES:
        assert query(rule["expr"]) == [], f"{rule['alert']} holds for a healthy service"
        for selector in re.findall(r"copyhound_\w+(?:\{.*?\})?", rule["expr"]):
            assert query(selector), f"{rule['alert']} asks for {selector}, which does not exist"
