from copyhound_workers.blob_cache import BlobCache


def test_a_damaged_file_is_a_miss(tmp_path):
    cache = BlobCache(tmp_path, 10)
    cache.put("a", b"features")
    assert (cache.get("a"), cache.get("b")) == (b"features", None)
    (file,) = tmp_path.glob("*/*")
    for damaged in (file.read_bytes()[:-1], b"", bytes(4)):
        file.write_bytes(damaged)
        assert cache.get("a") is None


def test_the_cache_stays_within_its_capacity(tmp_path, monkeypatch):
    monkeypatch.setattr("copyhound_workers.blob_cache._FOLDER_DIGITS", 1)
    cache = BlobCache(tmp_path, 32)
    for number in range(300):
        cache.put(str(number), b"x")
        assert cache.get(str(number)) == b"x"
    assert len(list(tmp_path.glob("*/*"))) == 32
