from tests.support.server import eventually


def test_a_graph_and_its_documents_are_searched_by_meaning(api):
    session = api.new_session("puppy kennel\nviolin orchestra\nviolin orchestra")

    def once_the_model_is_here(tool, query):
        return eventually(
            lambda: (reply := session.call(tool, query=query))["semantic_enabled"] and reply, 120
        )

    assert once_the_model_is_here("search_node", "young dog")["best"]["node"] == "puppy"
    edges = session.call("search_edge", source_query="violni", target_query="orchestra")
    assert [row["edge_id"] for row in edges["rows"]] == [1, 2]
    for filename, content in (("pets.md", "Puppies sleep a lot."), ("music.md", "Tune the violin first.")):
        session.call("upload_document", filename=filename, content=content)
    assert (
        once_the_model_is_here("retrieve_context", "string instrument")["rows"][0]["filename"] == "music.md"
    )
    assert api.new_session().call("retrieve_context", query="violin")["rows"] == []
