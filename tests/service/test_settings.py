import pytest

from copyhound.errors import CopyhoundError
from copyhound_workers.settings import Settings

SOUND = {
    "REDIS_URL": "redis://:hunter%402@127.0.0.1:1/0",
    "S3_ENDPOINT": "http://127.0.0.1:1",
    "S3_ACCESS_KEY": "access-hunter",
    "S3_SECRET_KEY": "secret-hunter",
}


@pytest.fixture
def load(monkeypatch, tmp_path):
    def load(**variables):
        monkeypatch.setattr("copyhound_workers.settings.local_settings_file", lambda: tmp_path / "none")
        for name, value in variables.items():
            monkeypatch.setenv(f"COPYHOUND_{name}", value)
        return Settings.load()

    return load


@pytest.mark.parametrize(
    "text", ["one,two", " one , two,\r\n", "one\ntwo", "one two", "one;two", '["one", "two"]']
)
def test_buckets_may_be_listed_as_people_type_them(load, text):
    assert load(**SOUND, BUCKETS=text).buckets == ("one", "two")


def test_settings_reach_another_process_unchanged(load):
    settings = load(
        **SOUND, BUCKETS="one,two", WATCH="one/new posts/", TRIAL=" Yes\r", DESCRIPTORS="LAZY", PAST_DAYS=""
    )
    variables = {name.removeprefix("COPYHOUND_"): value for name, value in settings.environment().items()}
    assert load(**variables) == settings
    assert (settings.trial, settings.descriptors, settings.watch) == (True, "lazy", ("one/new posts/",))
    assert "hunter" not in repr(settings)


@pytest.mark.parametrize(
    ("variables", "named"),
    [
        ({"REDIS_URL": ""}, "COPYHOUND_REDIS_URL"),
        ({"REDIS_URL": "redis://:hunter/2@host"}, "percent-encoded"),
        ({"REDIS_URL": "redis://:hunter"}, "host"),
        ({"S3_ENDPOINT": "minio:9000"}, "http[s]://"),
        ({"S3_ENDPOINT": "http://a:hunter@minio"}, "no credentials"),
        ({"DESCRIPTORS": "some"}, "'all' or 'lazy'"),
        ({"WATCH": "other/in"}, "COPYHOUND_BUCKETS does not list"),
        ({"BUCKETS": "copyhound"}, "own bucket"),
        ({"REVIEW_SCORE": "0.99"}, "above"),
        ({"RECONCILE_HOURS": "200"}, "half"),
        ({"LEASE_SECONDS": "nan"}, "COPYHOUND_LEASE_SECONDS"),
    ],
)
def test_a_bad_setting_is_one_line_without_secrets(load, variables, named):
    with pytest.raises(CopyhoundError) as caught:
        load(**SOUND | variables)
    message = str(caught.value)
    assert named in message
    assert "\n" not in message
    assert "hunter" not in message
