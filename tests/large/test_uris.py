import pytest

from graph_kernels.errors import CodedError
from runtime.config import Settings, load_settings
from runtime.store.bucket import Bucket
from tests.support.loopback import Recorder


def refusal(bench, uri):
    with pytest.raises(CodedError) as caught:
        bench.call("prepare_large_graph", uri=uri)
    return caught.value.code


def test_only_files_under_the_tenants_prefix_are_read(bench, tmp_path):
    for folder in ("tenant", "tenant-two"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "my edges.csv").write_text("source,target\na,b\n")
    (tmp_path / "tenant" / "link.csv").symlink_to(tmp_path / "tenant-two" / "my edges.csv")
    own = f"file://{tmp_path}/tenant"
    assert refusal(bench, f"{own}/my%20edges.csv") == "URL_NOT_ALLOWED"
    bench.settings = Settings(allowed_source_uris=f"file://{tmp_path}/{{tenant}}")
    assert bench.call("prepare_large_graph", uri=f"{own}/my%20edges.csv")["num_edges"] == 1
    for ending in ("-two/my edges.csv", "/../tenant-two/my edges.csv", "/%2e%2e/x", "/link.csv", "/%00"):
        assert refusal(bench, own + ending) == "URL_NOT_ALLOWED"
    assert {refusal(bench, own + ending) for ending in ("", "/none.csv", "/" + "x" * 300)} == {
        "SOURCE_UNAVAILABLE"
    }


def test_a_web_server_is_asked_only_under_the_prefix(bench):
    def answer(received):
        edges = [{"source": "a", "target": "b"}]
        return (302, {"Location": "/private"}, {}) if "moved" in received.path else (200, {}, edges)

    with Recorder(answer) as web:
        bench.settings = Settings(allowed_source_uris=f"{web.url}/open/")
        assert bench.call("prepare_large_graph", uri=f"{web.url}/open/e.json?signed=1")["num_edges"] == 1
        assert refusal(bench, f"{web.url}/open/moved") == "SOURCE_UNAVAILABLE"
        for path in ("/private", "/open/../private", "/open/%252e%252e/private", "/open/..;/private"):
            assert refusal(bench, web.url + path) == "URL_NOT_ALLOWED"
        assert [received.path for received in web.received] == ["/open/e.json?signed=1", "/open/moved"]


def test_an_object_is_read_with_the_prefixs_keys(bench, storage_url):
    bucket = Bucket.at(storage_url, "")
    with bucket.files.open_output_stream(bucket.key("edges.csv.gz")) as file:
        file.write(b"source,target\na,b\nb,c\n")
    bench.settings = Settings(allowed_source_uris=[storage_url])
    assert bench.call("prepare_large_graph", uri=f"s3://{bucket.key('edges.csv.gz')}")["num_edges"] == 2
    assert refusal(bench, f"s3://{bucket.key('none.csv')}") == "SOURCE_UNAVAILABLE"


def test_a_prefix_without_a_scheme_is_refused_at_the_start():
    with pytest.raises(CodedError, match="file:///FOLDER"):
        load_settings(allowed_source_uris="/data")
