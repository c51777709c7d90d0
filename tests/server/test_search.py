from tests.support.hub_models import need_model


def test_a_graph_and_its_documents_are_searched_by_meaning(api):
    need_model()
    session = api.new_session("puppy kennel\nviolin orchestra\nviolin orchestra")
    assert session.call("search_node", query="young dog")["best"]["node"] == "puppy"
    edges = session.call("search_edge", source_query="violni", target_query="orchestra")
    assert [row["edge_id"] for row in edges["rows"]] == [1, 2]
    for filename, content in (("pets.md", "Puppies sleep a lot."), ("music.md", "Tune the violin first.")):
        session.call("upload_document", filename=filename, content=content)
    assert session.call("retrieve_context", query="string instrument")["rows"][0]["filename"] == "music.md"
    assert api.new_session().call("retrieve_context", query="violin")["rows"] == []
