from tests.service.fixtures import eventually


def test_smoke(cluster, platform, photos, copies):
    cluster.start()
    platform.register(photos["cat"], "cat")
    eventually(platform.answers, 20)
    platform.upload("copy", copies["cat"])
    platform.upload("other", photos["coffee"])
    try:
        eventually(lambda: len(platform.verdicts()) == 2, 20)
    finally:
        print([w.stop() for w in cluster.workers])
        print(cluster.logs(), platform.verdicts())
