from benchmarks.service_faults import VICTIMS, fault_run
from tests.conftest import program


def test_every_upload_gets_the_quiet_verdict_once_through_kills_of_everything(tmp_path, photos):
    program("redis-server")
    program("minio")
    names = sorted(photos)
    references, others = {name: photos[name] for name in names[:4]}, [photos[name] for name in names[4:]]
    report = fault_run(
        tmp_path, references, others, uploads=200, kills=1, changes=5, poisons=1, seed=1, lease_seconds=1.5
    )
    assert not report["faults"], "\n".join(report["faults"][:3])
    assert report["seconds_to_resume"].keys() == set(VICTIMS)
    assert {"violation", "clear", "unreadable"} <= report["first_verdicts"].keys()
    assert report["sent_twice"]
