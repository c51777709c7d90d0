import base64
import json
import re

import pytest

from runtime.config import Settings
from runtime.registry.definitions import Provider
from runtime.store import definitions
from runtime.store.definitions import Place
from tests.support.documents import pdf_of
from tests.support.scripted_model import CUT, TOO_LONG, Status

pytestmark = pytest.mark.anyio

TEXT = (
    "Marie Curie was born in Warsaw.\nCurie discovered  radium, which she called \u201ca marvel\u201d. "
    "The Radium Institute (RI) opened in Paris. RI employed Marie Curie. 居里夫人发现了钋。"
)


def triple(source, relation, target, quotation):
    return {"source": source, "relation": relation, "target": target, "quotation": quotation}


BORN = triple("Marie Curie", "born_in", "Warsaw", "Marie Curie was born in Warsaw.")


async def test_facts_are_checked_merged_and_quoted_from_the_text(session, mind):
    reply = {
        "entities": [
            {"name": "Marie Curie", "type": "Person"},
            {"name": "Curie", "type": "person"},
            {"name": "The Radium Institute", "type": "organization", "aliases": ["RI", "Warsaw Institute"]},
            "radium",
        ],
        "triples": [
            BORN,
            BORN | {"source": "marie curie", "relation": "bornIn", "quotation": "born in Warsaw"},
            triple("Curie", "Discovered", "radium", 'curie discovered radium, which she called "a marvel"'),
            {"subject": "RI", "predicate": "employed", "object": "Marie Curie", "quote": "RI employed Marie"},
            triple("居里夫人", "发现", "钋", "居里夫人发现了钋"),
            triple("Marie Curie", "born_in", "Paris", "Marie Curie was born in Paris."),
            triple("Marie Curie", "married", "Pierre", "Marie Curie"),
            triple("Marie Curie", "visited", "Paris", "was born"),
            triple("Marie Curie", "", "Paris", "Paris"),
        ],
    }
    mind.says(f"<think>{{}}</think>Here you are:\n```json\n{json.dumps(reply)}\n```")
    loaded = await session.finish("load_graph_from_text", text=TEXT, extraction_goal="careers")
    rows = await session.select(
        "SELECT source, type, target, evidence, evidence_start, evidence_end FROM edges"
    )
    assert [row[:4] for row in rows] == [
        ("Marie Curie", "born_in", "Warsaw", "Marie Curie was born in Warsaw."),
        ("Marie Curie", "discovered", "radium", "Curie discovered  radium, which she called \u201ca marvel"),
        ("The Radium Institute", "employed", "Marie Curie", "RI employed Marie"),
        ("居里夫人", "发现", "钋", "居里夫人发现了钋"),
    ]
    assert all(TEXT[start:end] == quotation for *_, quotation, start, end in rows)
    assert loaded["rejected"] == {
        "malformed": 1,
        "quotation not in the text": 1,
        "entity not in the text": 1,
        "quotation names neither entity": 1,
    }
    assert {row["name"] for row in loaded["merged"]} == {"marie curie", "Curie", "RI"}
    assert (await session.ask("get_node_info", node="Marie Curie"))["type"] == "person"
    assert "model" in (await session.ask("node_centrality"))["evidence"]["notes"][0]
    assert (loaded["model_tokens"], session.tokens()) == (110, 110)
    assert (mind.heard[0][0].endswith("careers"), mind.heard[0][1]) == (True, TEXT)


async def test_a_surname_that_two_people_share_is_merged_with_neither(session, mind):
    people = ["Marie Curie", "Pierre Curie", "Curie"]
    mind.says(
        {
            "entities": [{"name": name, "type": "person"} for name in people],
            "triples": [triple(name, "in", "Paris", "in Paris") for name in people],
        }
    )
    loaded = await session.finish("load_graph_from_text", text="Marie Curie met Pierre Curie in Paris.")
    assert (loaded["num_nodes"], loaded["merged"]) == (4, [])


def chain(count):
    return " ".join(f"Agent{number} reports to Agent{number + 1}." for number in range(count))


def faithfully(passage):
    found = re.finditer(r"(\w+) reports to (\w+)\.", passage)
    return {"triples": [triple(each[1], "reports_to", each[2], each[0]) for each in found]}


async def test_overlapping_chunks_give_each_fact_once_and_a_gap_is_reported(session, mind):
    mind.answer = faithfully
    loaded = await session.finish("load_graph_from_text", text=chain(400))
    assert (loaded["num_nodes"], loaded["num_edges"], loaded["unread"]) == (401, 400, [])
    assert await session.select("SELECT DISTINCT mentions FROM edges") == [(1,)]
    assert session.tokens() == 110 * loaded["chunks"] > 330
    assert f"Read {loaded['chunks']} of {loaded['chunks']} chunks" in dict(map(reversed, session.progress))

    mind.answer = lambda passage: "I would rather not." if "Agent0 " in passage else faithfully(passage)
    loaded = await session.finish("load_graph_from_text", text=chain(400))
    assert (loaded["num_edges"] < 400, [row["start"] for row in loaded["unread"]]) == (True, [0])
    assert "facts are missing" in loaded["evidence"]["notes"][1]


async def test_a_chunk_whose_reply_is_cut_off_is_read_in_halves(session, mind):
    mind.answer = lambda passage: ['{"triples": [', TOO_LONG] if len(passage) > 2000 else faithfully(passage)
    assert (await session.finish("load_graph_from_text", text=chain(90)))["num_edges"] == 90


async def test_a_document_is_appended_under_the_graphs_own_names(session, mind):
    await session.ask("load_graph", edge_text="WARSAW Poland", directed=True)
    content = base64.b64encode(pdf_of(["A cover."], ["Marie Curie was born in Warsaw."])).decode()
    await session.ask("upload_file", filename="life.pdf", content_base64=content)
    mind.says(Status(503), ["{", CUT], '{"triples": "none"}', {"triples": [BORN]})
    await session.finish("load_graph_from_text", filename="life.pdf", append=True)
    assert await session.select("SELECT source, target, document, page FROM edges") == [
        ("WARSAW", "Poland", None, None),
        ("Marie Curie", "WARSAW", "life.pdf", 2),
    ]
    assert "unusable" in mind.heard[-1][0]


@pytest.mark.parametrize(
    ("answer", "code", "cause", "tokens"),
    [
        ("Marie Curie was a physicist.", "MODEL_FAILED", "no JSON", 220),
        ('{"triples": [["a", "b", "c"]]}', "MODEL_FAILED", "each triple needs", 220),
        ("[" * 5000, "MODEL_FAILED", "no JSON", 220),
        ({"triples": [BORN | {"quotation": "\ud800"}]}, "NOTHING_EXTRACTED", "not in the text: 1", 110),
        (Status(401, "hidden-key is wrong"), "MODEL_FAILED", "Check its key", 0),
    ],
    ids=["prose", "another form", "nested", "invented", "refused"],
)
async def test_an_unusable_reply_changes_nothing_but_is_paid_for(session, mind, answer, code, cause, tokens):
    mind.says(answer)
    failed = await session.finish("load_graph_from_text", text=TEXT)
    assert (failed["code"], cause in failed["error"], "hidden" in failed["error"]) == (code, True, False)
    assert (await session.versions(), session.tokens()) == ([], tokens)


async def test_a_users_own_provider_is_under_the_outbound_guard(session, mind):
    provider = Provider(type="openai", base_url=mind.url)
    blank = session.store.run(definitions.lock, Place(session.key.scope, "providers", "default"))
    session.store.run(definitions.revise, blank, provider.masked(), None, "tenant")
    failed = await session.finish("load_graph_from_text", text=TEXT)
    assert ("GRAPHRAY_ALLOWED_OUTBOUND_HOSTS" in failed["error"], mind.heard) == (True, [])


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("load_graph_from_text", {"text": TEXT}),
        ("construct_graph", {"filenames": ["a.csv"], "mode": "agent"}),
    ],
)
async def test_without_a_model_the_call_says_at_once_what_to_set(open_session, store, tool, arguments):
    store.settings = Settings(data_dir=store.settings.data_dir)
    refused = await open_session().ask(tool, **arguments)
    assert (refused["code"], "GRAPHRAY_MODEL" in refused["error"]) == ("MODEL_NOT_CONFIGURED", True)
