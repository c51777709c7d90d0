import gzip
import re

import pytest

from graph_kernels.formats import source
from tests.formats.edges import edges

CLEAN = "source,target,weight\nZoë,Bo,1.5\nBo,Cy,2\n"
WEIGHTED = [("Zoë", "Bo", 1.5), ("Bo", "Cy", 2)]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.strip(),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",,\r\n") + ",,,,\n  \n",
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", "   "),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", "\t").replace(".", ","),
        CLEAN.encode("utf-16"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("cp1252"),
        gzip.compress(CLEAN.encode(), mtime=0),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "My network\n\n" + CLEAN,
        "Exported,today\nBy,me\n" + CLEAN,
        "Trips from here to there\n" + CLEAN.replace(",", " "),
        "```csv\n" + CLEAN + "```\n",
        "#" + CLEAN,
        "# " + CLEAN,
        CLEAN + "Total,,3.5\n",
        CLEAN + "\x1a",
        CLEAN.replace("weight\n", "weight\n------,------,------\n") + "\n(2 rows affected)\n",
        " source | target | weight\n--------+--------+------\n Zoë | Bo | 1.5\n Bo | Cy | 2\n(2 rows)\n",
        "\ufeffsource,target,weight\nZoë,Bo,1.5\n\ufeffsource,target,weight\nBo,Cy,2\n",
        "source;target;weight\nZoë;Bo;1,50 €\nBo;Cy;2 €\n",
        "Zoë Bo {'weight': 1.5}\r\nBo Cy {'weight': 2, 'seen': True}\r\n",
        '{"source": {"0": "Zoë", "1": "Bo"}, "target": {"0": "Bo", "1": "Cy"}, "weight": {"0": 1.5, "1": 2}}',
        '{"edge_index": [[0.0, 1], [1, 2.0]], "node_names": ["Zoë", "Bo", "Cy"], "edge_weight": [1.5, 2]}',
        "source,target,weight\nZoë,Bo,1.5\nsource,target,weight\nBo,Cy,2\n",
        '"Weight (kg)", "TO", "From"\n"1.5", "Bo", "Zoë"\n"2e0", "Cy", "Bo"\n',
        ",mentor,mentee,cost\n0,Zoë,Bo,1.5\n1,Bo,Cy,2\n",
        ",Zoë,Bo,1.5\n,Bo,Cy,2\n",
        "0,1,2\nZoë,Bo,1.5\nBo,Cy,2\n",
        "Zoë Bo 1,5\nBo Cy 2,0\n",
        "Zoë;Bo;1,5\nBo;Cy;2\n",
        "#a comment that is long\nZoë  Bo 1.5 # first\n% another\n  Bo Cy 2\n",
    ],
)
def test_a_file_as_people_save_it(load, content):
    assert edges(load(content)[0]) == WEIGHTED


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("a,b", "a>b"),
        ("ann bo\n", "ann>bo"),
        ("a,b\nc,d\n", "a>b c>d"),
        ("Roads of the old town\n1 2\n2 3\n", "1>2 2>3"),
        ("1 2\n3 4\n", "1>2 3>4"),
        ("0,1\n1,2\n2,0\n", "0>1 1>2 2>0"),
        ("0,1\n2,x\n3,y\n", "0>1 2>x 3>y"),
        ("node1,node2\nnode2,node3\n", "node1>node2 node2>node3"),
        ("user1,item1\nuser2,item2\n", "user1>item1 user2>item2"),
        ("node1,node2\nann,bo\n", "ann>bo"),
        ("u,v\n1,2\n", "1>2"),
        ("u,v\nv,w\n", "u>v v>w"),
        ("von,nach\n1,2\n3,4\n", "1>2 3>4"),
        ("mentor,mentee\nAnn,Bo\nCy,Di\n", "Ann>Bo Cy>Di"),
        ("Payer,Payee\nAnn,Bo\n", "Ann>Bo"),
        ("employee,manager\nann,bo\n", "ann>bo"),
        ("source,target\ntarget,x\n", "target>x"),
        ("Smith,J\tDoe,K\nDoe,K\tLee,M\n", "Smith,J>Doe,K Doe,K>Lee,M"),
        ("source,target,tags\na,b,x;y\nb,c,p;q\n", "a>b b>c"),
        ("#ai,#ml\n#ml,ann\nann,#ai\n", "#ai>#ml #ml>ann ann>#ai"),
        ("id,date,sender,receiver\n1,2024-01-02,a,b\n", "a>b"),
        ("id,buyer,seller\n1,a,b\n2,b,c\n", "a>b b>c"),
        ("userId,movieId,rating,timestamp\n1,31,2.5,1260\n1,32,3,1261\n", "1>31 1>32"),
        ("source_name,source,target_name,target\nA,a,B,b\n", "a>b"),
        ("person,firm,from,to\nann,acme,2019-01-01,2021-01-01\n", "ann>acme"),
        ("ann,knows,bo\nbo,likes,cy\n", "ann>bo bo>cy"),
        ("ann,bo,knows\nbo,cy,likes\n", "ann>bo bo>cy"),
        ("Paris capital_of France\nRome capital_of Italy\n", "Paris>France Rome>Italy"),
        ("1 knows 2\n2 likes 3\n", "1>2 2>3"),
        ("head,relation,tail\na,r,b\n", "a>b"),
        ("NA,null\nnull,None\n", "NA>null null>None"),
        ("10.0.0.1,10.0.0.2\n10.0.0.2,10.0.0.3\n", "10.0.0.1>10.0.0.2 10.0.0.2>10.0.0.3"),
        ('"Al"x\tb\nb\t5"\n', '"Al"x>b b>5"'),
        ("% bip unweighted\n1 1\n1 2\n", "left:1>right:1 left:1>right:2"),
    ],
)
def test_header_and_endpoints_are_found(load, content, expected):
    assert edges(load(content)[0]) == [tuple(edge.split(">")) for edge in expected.split()]


@pytest.mark.parametrize(
    ("content", "message", "options", "expected"),
    [
        ("Mentor,Mentee\nAnn,Bo\n", "AMBIGUOUS.*`header`", {"header": True}, [("Ann", "Bo")]),
        (
            "a,b,cost,capacity\nx,y,1,2\n",
            "AMBIGUOUS.*`weight_column`",
            {"weight_column": "Cost"},
            [("x", "y", 1)],
        ),
        ('from,to,w\na,b,"1,234"\n', "AMBIGUOUS.*Line 2.*`decimal`", {"decimal": "."}, [("a", "b", 1234)]),
        ("from;to;w\na;b;1.234\n", "AMBIGUOUS.*`decimal`", {"decimal": ","}, [("a", "b", 1234)]),
        (
            "from,to,w\na,b,2\n\nb,c,\n",
            "INVALID_WEIGHT.*Line 4.*`default_weight`",
            {"default_weight": 0},
            [("a", "b", 2), ("b", "c", 0)],
        ),
        (
            "from,to,weight\na,b,true\n",
            "INVALID_WEIGHT.*'true'",
            {"column_types": {"weight": "text"}},
            [("a", "b")],
        ),
        ("#x y\na b\n", "AMBIGUOUS.*`comments`", {"comments": True}, [("a", "b")]),
        (
            "#x y\na b\n",
            "AMBIGUOUS.*`comments`",
            {"comments": False, "header": False},
            [("#x", "y"), ("a", "b")],
        ),
        (
            "3 3\n1 2\n2 3\n3 1\n",
            "AMBIGUOUS.*`skip_lines`=1",
            {"skip_lines": 1},
            [("1", "2"), ("2", "3"), ("3", "1")],
        ),
        ("x,y\nfrom,to\na,b\n", "AMBIGUOUS.*`skip_lines`=1", {"skip_lines": 1}, [("a", "b")]),
        (
            "capital_of,France\nborders,France\n",
            "AMBIGUOUS.*`source_column`=1",
            {"source_column": 1, "target_column": 2, "header": False},
            [("capital_of", "France"), ("borders", "France")],
        ),
        ("x y z\n", "AMBIGUOUS.*`source_column`", {"format": "triples"}, [("x", "z")]),
        (
            "id,name,boss\n1,Ann,2\n",
            "AMBIGUOUS.*2: 'name'",
            {"source_column": 1, "target_column": "3"},
            [("1", "2")],
        ),
        (
            "from,to\nГозо,Тибале\n".encode("cp1251"),
            "INVALID_FILE.*`encoding`",
            {"encoding": "cp1251"},
            [("Гозо", "Тибале")],
        ),
    ],
)
def test_a_question_names_the_argument_that_settles_it(load, content, message, options, expected):
    assert re.match(message, load.refusal(content))
    assert edges(load(content, **options)[0]) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "INVALID_FILE.*empty"),
        ("source,target\n", "INVALID_FILE.*header"),
        ("source,target\na,b\nSmith, J,c\n", "INVALID_FILE.*Line 3.*3 cells"),
        ("source,target\r\na,b\r\nc d\r\n", "INVALID_FILE.*Line 3.*one cell"),
        ("source,target\nc;d\n", "AMBIGUOUS.*`delimiter`"),
        ("hash,block,from,to\nx,y,1,2\n", "AMBIGUOUS"),
        ("name,friend,line1,line2\nann,bo,x,y\n", "AMBIGUOUS"),
        ('source,target\n"a,b\nc,d\n', "INVALID_FILE.*line 2.*never closed"),
        ('source,target\n"a,b\nc,"d"\n', "INVALID_FILE.*line 2.*never closed"),
        ('source,target,w\n"a""\nb",c,1\nc,d,inf\n', "INVALID_WEIGHT.*Line 4.*'inf'"),
        ("1,2,oops\n2,3,1\n3,1,2\n", "INVALID_WEIGHT.*Line 1.*'oops'"),
        ("a b 1e999\n", "INVALID_WEIGHT.*too large"),
        ("New York Boston\nBoston Chicago\n", "AMBIGUOUS"),
        ("a b c d\nb c\nc d e\n", "AMBIGUOUS|INVALID_FILE"),
        ("0 1 1\n1 0 0\n1 0 0\n", "AMBIGUOUS"),
        (",a,b,c\na,0,1,1\nb,1,0,0\nc,1,0,0\n", "AMBIGUOUS"),
        ("employee,manager\nann,bo,1\nbo,cy,2\n", "INVALID_FILE.*Line 2.*3 cells"),
        ("target,weight,note\na,1,x\n", "AMBIGUOUS"),
        ("manager,amount\nann,1.5\n", "AMBIGUOUS"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "INVALID_FILE.*cut short"),
        ("a," * 2000 + "a", "LIMIT_EXCEEDED.*1,024 columns"),
        ("digraph G {\na -> b\n}\n", "UNSUPPORTED.*Graphviz"),
        ("a b {}\nNew York b {}\n", "INVALID_FILE.*Line 2"),
        ("New York b {}\n", "INVALID_FILE.*Line 1"),
        ("1 2 3 4\n2 1 3\n3 1\n4 1 2 3\n", "AMBIGUOUS"),
        ("Paris\tcapital_of\nLyon\tlocated_in\nRome\tcapital_of\n", "AMBIGUOUS.*column missing"),
        ("head,relation\nann,knows\n", "AMBIGUOUS.*column missing"),
        (b"\x80\x04\x95", "UNSUPPORTED.*pickle"),
    ],
)
def test_refusals(load, content, message):
    assert re.match(message, load.refusal(content))


@pytest.mark.parametrize(
    "options",
    [
        {"source_column": "nope"},
        {"weight_column": 9},
        {"source_column": 1, "target_column": 1},
        {"encoding": "rot13"},
    ],
)
def test_wrong_arguments(load, options):
    assert load.refusal(CLEAN, **options).startswith("INVALID_ARGUMENT")


def test_unpacking_stops_at_the_limit(load, monkeypatch):
    monkeypatch.setattr(source, "MAX_UNPACKED_BYTES", 1000)
    assert load.refusal(gzip.compress(b"a b\n" * 1000)).startswith("LIMIT_EXCEEDED")


@pytest.mark.parametrize(
    ("written", "weight"),
    [
        ('"1,234.5"', 1234.5),
        ('"1.234,5"', 1234.5),
        ('"1\u00a0234,5"', 1234.5),
        ("1.234", 1.234),
        ('"0,125"', 0.125),
        ("+3", 3),
        ("-.5", -0.5),
    ],
)
def test_weights_as_written(load, written, weight):
    assert load(f"from,to,weight\na,b,{written}\n")[0].weights.tolist() == [weight]


def test_a_weight_left_off_is_one_however_late_the_first_comes(load):
    graph, _ = load("a b\n" * 500 + "b c 3\n")
    assert graph.weights.tolist() == [1] * 500 + [3]
    assert "weight 1" in graph.notes[0]


def test_the_reading_says_what_was_done(load):
    graph, reading = load("Payments\n# by day\nfrom;to;amount;type\na;b;5;wire\nb;;1;cash\nb;c;2;\n")
    assert graph.weights is None
    assert graph.edge_data["type"].to_pylist() == ["wire", None]
    assert (reading.delimiter, reading.header, reading.source_column) == (";", True, "from")
    assert (reading.weight_column, reading.edge_properties) == (None, {"amount": "integer"})
    assert "'amount'" in reading.notes[0]
    assert {row.reason: row.first_line for row in reading.skipped} == {
        "title above the table": 1,
        "comment": 2,
        "empty source or target": 5,
    }


def test_doubtful_ids_are_pointed_out(load):
    assert "one node" in load("userId,movieId\n1,1\n")[1].notes[0]
    assert "'2.0'" in load("from,to\n1,2.0\n2,3.0\n")[1].notes[0]
    assert "'Ann' and 'ann'" in load("from,to\nAnn,Bo\nann,Cy\n")[1].notes[0]
    assert "look alike" in load("from,to\nZo\u00eb,Bo\nZoe\u0308,Cy\n")[1].notes[0]
    assert "rounded" in load("from,to\n1.23457E+11,Bo\n")[1].notes[0]


def test_triples_need_three_columns(load):
    assert "three columns" in load.refusal("a,b\nb,c\n", format="triples")


def test_unix_times_are_no_weights(load):
    graph, reading = load("".join(f"{node} {node + 1} {1082040961 + node}\n" for node in range(20)))
    assert (graph.weights, reading.edge_properties) == (None, {"column_3": "integer"})
