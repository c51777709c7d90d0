import json

import pytest

from runtime.store import assets
from runtime.tenancy.scope import Scope
from tests.support.local import SCOPE

pytestmark = pytest.mark.anyio

FILES = {
    "customers.csv": "id,name,country\n1,Ann,Peru\n2,Bo,Chile\n3,Cy,Peru\n4,Di,\n",
    "products.csv": "id,title\n1,Lamp\n2,Desk\n3,Vase\n",
    "orders.csv": "id,customer_id,product_id,paid\n1,1,1,9.5\n2,1,2,3\n3,2,2,4\n4,3,1,7\n5,1,1,2\n",
    "reviews.csv": "id,who,product_id,stars\n1,2,2,5\n2,3,1,4\n3,3,,1\n",
}
BOUGHT = {"joins": [["customers.id", "orders.customer_id"], ["products.id", "orders.product_id"]]}
COMPATRIOTS = {"joins": [["Customers.Country", "customers.country"]]}
REVIEWED = {"joins": [["customers.id", "reviews.who"], ["reviews.product_id", "products.id"]]}
DONE = {"proposals": []}


def edit(op, **arguments):
    return {"operations": [{"op": op, **arguments}]}


COLLAPSE = edit("collapse_node", node_type="orders", new_type="bought")
AS_EDGES = {"edge_tables": ["orders"]}
COUNTRIES = edit("extract_property_node", node_type="customers", property="country")
REVIEWERS = {"foreign_keys": {"reviews.who": "customers.id"}}


async def design(session, mind, joins, proposals, *later, files=FILES, **arguments):
    for filename, content in files.items():
        await session.ask("upload_file", filename=filename, content=content)
    mind.says({"questions": joins, "proposals": proposals}, *later, DONE)
    arguments.setdefault("questions", [f"Question {number}?" for number in range(len(joins))])
    return await session.finish("construct_graph", filenames=list(files), mode="agent", **arguments)


def kept(built):
    return [each["proposal"] for each in built["report"]["proposals"] if each["kept"]]


async def test_what_helps_is_kept_and_the_graph_gives_the_tables_answers(session, mind):
    proposals = [COLLAPSE, COUNTRIES, REVIEWERS]
    built = await design(session, mind, [BOUGHT, COMPATRIOTS, REVIEWED], proposals)
    assert kept(built) == proposals
    assert [(each["steps_by_rules"], each["walk"]) for each in built["report"]["questions"]] == [
        (2, ["bought"]),
        (None, ["customers.country", "customers.country (backwards)"]),
        (None, ["reviews.who (backwards)", "reviews.product_id"]),
    ]
    assert {key["origin"] for key in built["report"]["foreign_keys"]} == {"inferred"}
    await session.ask("load_constructed_graph", dataset_id=built["dataset_id"])
    spent = "SELECT source, sum(paid) FROM edges WHERE type = 'bought' GROUP BY ALL ORDER BY ALL"
    assert await session.select(spent) == [("customers:1", 14.5), ("customers:2", 4), ("customers:3", 7)]
    assert session.tokens() == 220
    assert not any(cell in str(mind.heard) for cell in ("Peru", "Ann", "Lamp", "9.5"))


def both(first, second):
    return {"operations": first["operations"] + second["operations"]}


@pytest.mark.parametrize(
    ("proposal", "verdict"),
    [
        (both(COLLAPSE, edit("delete", node_type="customers", property="name")), "lose values"),
        (both(COLLAPSE, edit("delete", edge_type="bought", property="paid")), "lose rows or values"),
        (both(COLLAPSE, edit("delete", nodes=["customers:4"])), "lose rows"),
        (both(COLLAPSE, edit("delete", edge_type="reviews.product_id")), "lose the edges"),
        (both(COLLAPSE, edit("reverse_edges", edge_ids=[12])), "lose the edges"),
        (REVIEWERS | {"edge_tables": ["reviews"]}, "lose rows"),
        ({"foreign_keys": {"orders.product_id": "customers.id"}} | AS_EDGES, "SQL's answer"),
        ({"foreign_keys": {"reviews.who": "products.id"}}, "No question gains"),
        (edit("extract_property_node", node_type="products", property="title"), "No question gains"),
        (edit("collapse_node", node_type="invoices"), "cannot be applied"),
        ({"keys": {"customers": "country"}}, "cannot be applied"),
        (edit("drop_table", node_type="orders"), "malformed"),
        ("collapse the orders", "malformed"),
    ],
)
async def test_a_wrong_proposal_leaves_the_graph_of_the_rules(session, mind, proposal, verdict):
    built = await design(session, mind, [BOUGHT, REVIEWED], [proposal])
    (tried,) = built["report"]["proposals"]
    assert (tried["kept"], built["num_nodes"], built["num_edges"]) == (False, 15, 12)
    assert verdict in tried["verdict"]
    assert json.loads(mind.heard[1][1])["tried"] == [tried]


async def test_the_users_word_stands_and_what_is_excluded_is_never_sent(session, mind):
    arguments = {"foreign_keys": {"Reviews.who": None}, "exclude": ["customers.name"]}
    built = await design(session, mind, [REVIEWED], [REVIEWERS], **arguments)
    assert (kept(built), "has settled" in str(built["report"]["notes"])) == ([], True)
    assert '"name"' not in mind.heard[0][1]


async def test_wrong_joins_can_be_mended_but_right_ones_not_replaced(session, mind):
    wrong = {"joins": [["customers.name", "products.title"]]}
    mended = {"questions": [COMPATRIOTS, COMPATRIOTS], "proposals": [COUNTRIES]}
    built = await design(session, mind, [BOUGHT, wrong], [], mended, "No more ideas.", "None.")
    assert "share few values" in mind.heard[1][1]
    assert [len(each["joins"]) for each in built["report"]["questions"]] == [2, 1]
    assert (kept(built), "round 3 was unusable" in str(built["report"]["notes"])) == ([COUNTRIES], True)


async def test_without_questions_the_model_makes_some_up(session, mind):
    built = await design(session, mind, [BOUGHT | {"question": "Who buys what?"}], [AS_EDGES], questions=[])
    assert (kept(built), built["report"]["questions"][0]["question"]) == (
        [AS_EDGES],
        "(The model's own) Who buys what?",
    )


@pytest.mark.parametrize("reply", ["Use a star schema.", {"questions": [{"joins": [["a.b", "c.d"]]}]} | DONE])
async def test_an_unusable_model_makes_no_data_set(session, mind, reply):
    await session.ask("upload_file", filename="products.csv", content=FILES["products.csv"])
    mind.says(reply)
    failed = await session.finish(
        "construct_graph", filenames=["products.csv"], mode="agent", questions=["?"]
    )
    assert (failed["code"], 'mode="rules"' in failed["error"]) == ("MODEL_FAILED", True)
    assert (await session.ask("list_datasets"))["total"] == 5


async def test_what_helped_a_user_is_tried_first_for_that_user_alone(open_session, mind, store):
    secret = edit("extract_property_node", node_type="Peru", property="Ann")
    first = await design(open_session(), mind, [BOUGHT], [AS_EDGES, secret], visibility="tenant")
    assert store.run(assets.first_facts, SCOPE, "dataset", 9)[0]["experience"] == [
        ["edge_tables", "orders", True],
        ["extract_property_node", "", False],
    ]
    assert kept(await design(open_session(), mind, [BOUGHT], [COLLAPSE, AS_EDGES])) == [AS_EDGES]
    assert json.loads(mind.heard[-1][1])["helped_before"] == ["edge_tables orders"]
    colleague = open_session(Scope("tenant", "colleague"))
    assert kept(await design(colleague, mind, [BOUGHT], [COLLAPSE, AS_EDGES])) == [COLLAPSE]
    assert kept(first) == [AS_EDGES]
