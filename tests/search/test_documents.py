import random
import threading
import time
from types import SimpleNamespace

import orjson
import pytest

from graph_kernels.errors import CodedError
from graph_kernels.search import hub
from runtime.config import Settings, load_settings
from runtime.tools.search import models
from tests.support.documents import docx_of, paragraph, pdf_of
from tests.support.hub_models import need_model
from tests.support.names import person_names
from tests.support.server import eventually, free_ports

TEXTS = {
    "garage.txt": "The car would not start, so we replaced its battery.",
    "clinic.md": "# Clinic\n\nThe doctor prescribed rest and plenty of water.",
    "parts.txt": "Order ZX-4471 was shipped on Monday.",
}


def upload(bench, texts=TEXTS):
    return [bench.call("upload_document", filename=name, content=text) for name, text in texts.items()]


def found(bench, query, **arguments):
    return [row["filename"] for row in bench.call("retrieve_context", query=query, **arguments)["rows"]]


def test_each_format_is_found_with_its_place(bench):
    assert found(bench, "anything") == []
    bench.upload("a.pdf", pdf_of(["Filler goes here."] * 60, ["More of it."] * 50, ["Herons wade."] * 60))
    bench.upload("b.docx", docx_of(paragraph("Otters swim.")))
    bench.upload("c.html", "<p>Moles <b>dig</b>.<script>herons</script>")
    formats = [
        bench.call("upload_document", filename=name)["format"] for name in ("a.pdf", "b.docx", "c.html")
    ]
    assert formats == ["pdf", "docx", "html"]
    last = bench.call("retrieve_context", query="heron")["rows"][0]
    assert (last["page"], last["last_page"]) == (2, 3)
    assert (found(bench, "swimming"), found(bench, "mole")) == (["b.docx"], ["c.html"])
    with pytest.raises(CodedError, match="no file"):
        bench.call("upload_document", filename="absent.txt")


@pytest.mark.parametrize("provider", ["lexical", "local"])
def test_a_chinese_query_finds_its_sentence_in_an_unspaced_document(bench, local_model, provider):
    bench.settings = Settings(embedding_provider=provider)
    filler = "".join(f"第{number}天的天气很好，我们在公园里散步和聊天。" for number in range(40))
    sentence = "大熊猫主要生活在四川的山区，以竹子为食。"
    text = filler + sentence + filler
    assert upload(bench, {"笔记.txt": text})[0]["num_chunks"] > 3
    reply = bench.call("retrieve_context", query="熊猫吃什么食物")
    assert sentence in reply["rows"][0]["text"]
    assert all(text[row["start"] : row["end"]] == row["text"] for row in reply["rows"])


def test_meaning_and_words_are_fused_within_the_models_limit(bench, local_model):
    dense = "Ledger " + " ".join(f"x{number * 7919:x}q," for number in range(150))
    upload(bench, TEXTS | {"dense.txt": dense})
    assert found(bench, "vehicle repair")[0] == "garage.txt"
    assert found(bench, "zx-4471")[0] == "parts.txt"
    rows = bench.call("retrieve_context", query=dense[:2000], top_k=100)["rows"]
    assert 200 < max(len(local_model.token_starts(row["text"])) for row in rows) <= 254


def test_the_cross_encoder_scores_as_its_publishers_implementation(bench):
    need_model(reranker=True)
    texts = {
        "people.txt": "Berlin had a population of 3,520,031 registered inhabitants in an area of "
        "891.82 square kilometers.",
        "museums.txt": "Berlin is well known for its museums.",
    }
    upload(bench, texts)
    rows = bench.call("retrieve_context", query="How many people live in Berlin?", rerank=True)["rows"]
    # From sentence-transformers' CrossEncoder, through a sigmoid.
    expected = {"people.txt": 0.99982, "museums.txt": 0.01312}
    assert {row["filename"]: row["rerank_score"] for row in rows} == pytest.approx(expected, rel=0.01)


def test_the_answer_does_not_depend_on_how_the_library_came_about(bench, endpoint):
    draw, words, kept = random.Random(0), " ".join(person_names(30)).split(), {}
    fresh = bench.another_session()
    for _ in range(40):
        filename = f"{draw.randrange(16)}.txt"
        if filename in kept and draw.random() < 0.3:
            bench.call("delete_document", filename=filename)
            del kept[filename]
        else:
            text = " ".join(draw.choices(words, k=draw.choice([5, 50, 400])))
            assert upload(bench, {filename: text})[0]["replaced"] == bool(kept.pop(filename, None))
            kept[filename] = text
    upload(fresh, kept)
    assert len(bench.manifest.indexes) <= 16
    assert [row["filename"] for row in bench.call("list_documents", limit=99)["rows"]] == list(kept)
    for query in words[:5]:
        reply = bench.call("retrieve_context", query=query)
        assert reply == fresh.call("retrieve_context", query=query)
        assert len(reply["rows"]) == 5
        assert len(orjson.dumps(reply)) < 8000


def test_a_change_of_model_rebuilds_the_index_once(bench, endpoint):
    remote, bench.settings = bench.settings, Settings(embedding_provider="lexical")
    upload(bench)
    assert found(bench, "physician") == endpoint.texts == []
    bench.settings = remote
    for endpoint.dimension in (256, 300):
        endpoint.texts.clear()
        assert found(bench, "physician")[0] == found(bench, "physician")[0] == "clinic.md"
        assert sorted(endpoint.texts) == sorted([*TEXTS.values(), "physician", "physician"])


@pytest.mark.parametrize(
    "fault",
    [(401, {"error": "secret"}), (200, {"data": []}), (200, {"data": [{"embedding": ["x"]}]}), (200, [])],
)
def test_a_chosen_provider_that_fails_is_an_error_and_changes_nothing(bench, endpoint, fault):
    upload(bench)
    before, endpoint.fault = bench.manifest, fault
    for call in (lambda: upload(bench, {"garage.txt": "New."}), lambda: found(bench, "car")):
        with pytest.raises(CodedError) as refusal:
            call()
        assert refusal.value.code == "MODEL_UNAVAILABLE"
        assert "secret" not in refusal.value.message
    assert bench.manifest == before


def test_without_its_model_the_default_ranks_by_words_and_says_so(bench, tmp_path, monkeypatch):
    def stalled(model, wanted, *, only_cached):
        only_cached or gives_up.wait()
        raise FileNotFoundError

    gives_up = threading.Event()
    monkeypatch.setattr(hub, "_from_hub", stalled)
    monkeypatch.setattr(models, "_DOWNLOAD_PATIENCE_SECONDS", 0.01)
    monkeypatch.setenv("OPENAI_API_KEY", "not a choice to send text away")
    for model, why in (("some/model", "not finished downloading"), (str(tmp_path), "no tokenizer.json")):
        bench.settings = Settings(embedding_model=model)
        upload(bench)
        reply = bench.call("retrieve_context", query="battery")
        assert (reply["rows"][0]["filename"], reply["semantic_enabled"]) == ("garage.txt", False)
        assert why in reply["notes"][0]
    gives_up.set()
    bench.settings = Settings(embedding_provider="local", embedding_model="some/model")
    with pytest.raises(CodedError, match="could not be downloaded"):
        found(bench, "battery")
    with pytest.raises(CodedError, match="PROVIDER=openai"):
        load_settings(embedding_base_url="http://127.0.0.1:1/v1")


def test_a_hub_timeout_that_stands_for_never_is_usable(monkeypatch, tmp_path):
    from huggingface_hub import constants

    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 1_500_000_000)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(FileNotFoundError):
        hub._from_hub("some/model", [["model.onnx"]], only_cached=True)
    # What epoll can wait, in milliseconds.
    assert constants.HF_HUB_ETAG_TIMEOUT * 1000 < 2**31


def test_a_hub_that_refuses_connections_is_given_up_at_once(bench, monkeypatch):
    from huggingface_hub import constants

    address = f"http://127.0.0.1:{free_ports(1)}"
    monkeypatch.setattr(
        constants, "HUGGINGFACE_CO_URL_TEMPLATE", address + "/{repo_id}/{revision}/{filename}"
    )
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    bench.settings = Settings(embedding_model="unreachable/model")
    assert "could not be downloaded (ConnectError)" in upload(bench)[0]["notes"][0]


def test_no_call_waits_for_a_download_that_has_failed_before(monkeypatch):
    def failing(model, wanted, *, only_cached):
        if not only_cached:
            tries.append(model)
            gives_up.wait()
        raise FileNotFoundError

    tries, gives_up = [], threading.Event()
    monkeypatch.setattr(hub, "_from_hub", failing)
    gives_up.set()
    with pytest.raises(CodedError, match="could not be downloaded"):
        hub.model_files("absent/model", (), patience=3600)
    gives_up.clear()
    later = time.monotonic() + 3600
    monkeypatch.setattr(hub, "time", SimpleNamespace(monotonic=lambda: later))
    with pytest.raises(CodedError, match="not finished"):
        hub.model_files("absent/model", (), patience=3600)
    gives_up.set()
    eventually(lambda: len(tries) == 2)
