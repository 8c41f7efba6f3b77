import json
import os
import subprocess
from pathlib import Path

from copyhound_workers import keys
from copyhound_workers.messages import ReferenceWithdrawn
from tests.conftest import program

EXAMPLE = Path(__file__).parents[2] / "docs" / "examples" / "node"


def test_the_node_platform_handles_redelivery_and_revisions(
    service, platform, stages, cat_registered, copies
):
    if not (EXAMPLE / "node_modules").exists():
        subprocess.run([program("npm"), "ci", "--no-audit", "--no-fund"], cwd=EXAMPLE, check=True)
    redis, verdicts = service.database.redis, service.database.key(keys.VERDICTS)

    def node(*arguments):
        environment = os.environ | service.settings.environment() | {"ABANDONED_AFTER_MS": "0"}
        output = subprocess.check_output(
            [program("node"), EXAMPLE / "platform.js", *arguments], env=environment
        )
        return [(line["revision"], line["state"]) for line in map(json.loads, output.splitlines())]

    platform.put("post.jpg", copies["cat"])
    node("announce", "post-1", platform.bucket, "post.jpg", "eve")
    stages.drain()
    # A process of the platform takes the verdict, and crashes before it has saved it.
    redis.xgroup_create(verdicts, "platform", "0")
    ((_, [(_, first)]),) = redis.xreadgroup("platform", "crashed", {verdicts: ">"})
    platform.send(ReferenceWithdrawn(reference_id="cat"))
    stages.drain()
    stages.revise()
    redis.xadd(verdicts, first)  # The old revision, once more.
    assert node("follow", "--until-idle") == [(1, "blocked"), (2, "shown"), (1, "ignored")]
    assert redis.hget("platform:upload:post-1", "state") == b"shown"
    assert redis.xpending(verdicts, "platform")["pending"] == 0
