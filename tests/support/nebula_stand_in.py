"""Stands in for NebulaGraph on loopback: the official client's own Thrift service over a few dictionaries.

It knows only the forms of statement that graphray sends, and treats them as NebulaGraph's manual says.
"""

import re
import socketserver
import threading
from collections import defaultdict

import networkx as nx
from nebula3.common.ttypes import DataSet, ErrorCode, NullType, Path, Row, Step, Value, Vertex
from nebula3.fbthrift.protocol.THeaderProtocol import THeaderProtocol
from nebula3.fbthrift.transport.TSocket import TSocket
from nebula3.fbthrift.transport.TTransport import TTransportException
from nebula3.graph import GraphService
from nebula3.graph.ttypes import AuthResponse, ExecutionResponse, VerifyClientVersionResp

_STRING = re.compile(r'"((?:[^"\\\n\0]|\\.)*)"')
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f"}
_WORDS = {"null": None, "true": True, "false": False}
_TYPES = {"string": str, "double": float, "int64": int, "bool": bool}
_OVER = r"OVER (\w+)( REVERSELY| BIDIRECT|)"
_UPTO = r"UPTO (\d+) STEPS YIELD path AS p"


class Refused(Exception):
    pass


def _unescaped(text):
    def character(escape):
        return chr(int(escape[1][1:], 16)) if len(escape[1]) > 1 else _ESCAPED.get(escape[1], escape[1])

    return re.sub(r"\\([uUxX][0-9a-fA-F]{4}|.)", character, text)


def _wired(value):
    if isinstance(value, list):
        first, *rest = (Vertex(_wired(vertex), []) for vertex in value)
        return Value(pVal=Path(first, [Step(vertex, 1, b"link", 0, {}) for vertex in rest]))
    if value is None:
        return Value(nVal=NullType.__NULL__)
    field = {str: "sVal", float: "fVal", int: "iVal", bool: "bVal"}[type(value)]
    return Value(**{field: value.encode() if field == "sVal" else value})


class Space:
    def __init__(self, id_bytes):
        self.id_bytes, self.tags, self.edge_types = id_bytes, {}, {}
        self.vertices, self.edges = defaultdict(dict), defaultdict(nx.MultiDiGraph)


class Session(GraphService.Iface):
    def __init__(self, server):
        self.server, self.space = server, None

    def verifyClientVersion(self, request):  # noqa: N802
        return VerifyClientVersionResp(ErrorCode.SUCCEEDED)

    def authenticate(self, username, password):
        if (username, password) != (b"root", b"nebula"):
            return AuthResponse(ErrorCode.E_BAD_USERNAME_PASSWORD, b"Invalid password")
        self.server.signed_in.add(id(self))
        return AuthResponse(ErrorCode.SUCCEEDED, None, id(self), 0, b"UTC")

    def signout(self, session_id):
        self.server.signed_in.remove(session_id)

    def executeWithParameter(self, session_id, statement, parameters):  # noqa: N802
        try:
            self.server.before(statement.decode())
            rows = self.execute(statement.decode()) or []
        except Refused as refusal:
            return ExecutionResponse(refusal.args[0], 0, error_msg=refusal.args[1].encode())
        return ExecutionResponse(ErrorCode.SUCCEEDED, 0, DataSet([], [Row([*map(_wired, r)]) for r in rows]))

    def execute(self, statement):
        # Strings are taken out first, so one that ends too early leaves a statement of no known form.
        self.strings = []
        bare = _STRING.sub(
            lambda m: self.strings.append(_unescaped(m[1])) or f"'{len(self.strings)}", statement
        )
        for form, action in {
            r"SHOW SPACES": lambda: [[name] for name in self.server.spaces],
            r"SHOW TAGS": lambda: [[name] for name in self.space.tags],
            r"DROP SPACE IF EXISTS (\w+)": lambda name: self.server.spaces.pop(name, None) and None,
            r"CREATE SPACE IF NOT EXISTS (\w+)\(.*vid_type = FIXED_STRING\((\d+)\)\)": self.create_space,
            r"USE (\w+)": self.use,
            r"CREATE (TAG|EDGE) IF NOT EXISTS (\w+)\(([\w, ]*)\)": self.create,
            r"INSERT (VERTEX|EDGE) (\w+)\(([\w, ]*)\) VALUES (.*)": self.insert,
            r"DELETE VERTEX ([\d', ]+) WITH EDGE": self.delete,
            r"FETCH PROP ON (\w+) ('\d+) YIELD ([\w., ]+)": self.fetch,
            rf"GO FROM ([\d', ]+) {_OVER} YIELD (DISTINCT |)([^|]+?)((?: \|.*)?)": self.go,
            rf"FIND SINGLE SHORTEST PATH FROM (\S+) TO (\S+) {_OVER} {_UPTO}": self.find,
        }.items():
            if match := re.fullmatch(form, bare):
                return action(*match.groups())
        raise Refused(ErrorCode.E_SYNTAX_ERROR, f"SyntaxError: {bare[:100]}")

    def value(self, token):
        if token.startswith("'"):
            return self.strings[int(token[1:]) - 1]
        return _WORDS[token] if token in _WORDS else int(token) if token.isdigit() else float(token)

    def ids(self, tokens):
        ids = [*map(self.value, tokens.split(", "))]
        assert all(len(id_.encode()) <= self.space.id_bytes for id_ in ids)
        return ids

    def create_space(self, name, id_bytes):
        self.server.spaces.setdefault(name, Space(int(id_bytes)))
        self.server.unspread.add((id(self.server.spaces), name))

    def use(self, name):
        self.check_spread(name, self.server.spaces)
        self.space = self.server.spaces[name]

    def check_spread(self, name, known):
        """What is new is unknown to the first statement that names it."""
        if (id(known), name) in self.server.unspread or name not in known:
            self.server.unspread.discard((id(known), name))
            raise Refused(ErrorCode.E_SEMANTIC_ERROR, f"SemanticError: No schema found for `{name}'")

    def create(self, kind, name, columns):
        known = self.space.tags if kind == "TAG" else self.space.edge_types
        if name not in known:
            known[name] = {column: _TYPES[type_] for column, type_ in re.findall(r"(\w+) (\w+)", columns)}
            self.server.unspread.add((id(known), name))

    def insert(self, kind, name, columns, items):
        known = self.space.tags if kind == "VERTEX" else self.space.edge_types
        self.check_spread(name, known)
        for item in re.split(r"(?<=\)), ", items):
            source, target, rank, row = re.fullmatch(
                r"('\d+)(?: -> ('\d+)(?:@(\d+))?)?:\((.*)\)", item
            ).groups()
            row = dict(
                zip(re.findall(r"\w+", columns), map(self.value, re.findall(r"[^, ]+", row)), strict=True)
            )
            assert all(value is None or type(value) is known[name][column] for column, value in row.items())
            if kind == "VERTEX":
                self.space.vertices[name][self.ids(source)[0]] = row
            else:
                self.space.edges[name].add_edge(*self.ids(f"{source}, {target}"), int(rank or 0), row=row)

    def delete(self, tokens):
        for id_ in self.ids(tokens):
            for vertices in self.space.vertices.values():
                vertices.pop(id_, None)
            for edges in self.space.edges.values():
                edges.remove_nodes_from([id_])

    def fetch(self, tag, token, columns):
        self.check_spread(tag, self.space.tags)
        row = self.space.vertices[tag].get(self.value(token))
        return row and [[row[column.removeprefix(f"{tag}.")] for column in columns.split(", ")]]

    def go(self, tokens, type_, way, distinct, columns, pipes):
        edges = self.space.edges[type_]
        starts = [id_ for id_ in self.ids(tokens) if id_ in edges]
        steps = [(e[1], *e) for e in edges.out_edges(starts, keys=True, data="row") if way != " REVERSELY"]
        steps += [(e[0], *e) for e in edges.in_edges(starts, keys=True, data="row") if way]
        expressions, aliases = zip(*(column.split(" AS ") for column in columns.split(", ")), strict=True)
        rows = []
        # No order is promised.
        for far_end, source, target, rank, row in steps[::-1]:
            known = {"id($$)": far_end, "src(edge)": source, "dst(edge)": target, "rank(edge)": rank}
            known |= {f"{type_}.{column}": value for column, value in row.items()}
            rows.append(tuple(known[expression] for expression in expressions))
        rows = list(set(rows)) if distinct else rows
        if pipes == " | YIELD count(*) AS n":
            return [[len(rows)]]
        if pipes:
            alias, limit = re.fullmatch(r" \| ORDER BY \$-\.(\w+) \| LIMIT (\d+)", pipes).groups()
            return sorted(rows, key=lambda row: row[aliases.index(alias)])[: int(limit)]
        return rows

    def find(self, source, target, type_, way, steps):
        edges = self.space.edges[type_]
        edges = {"": edges, " REVERSELY": nx.reverse_view(edges), " BIDIRECT": nx.Graph(edges)}[way]
        source, target = self.value(source), self.value(target)
        paths = nx.single_source_shortest_path(edges, source, int(steps)) if source in edges else {}
        return [[paths[target]]] if target in paths and source != target else []


class _Handler(socketserver.BaseRequestHandler):
    def handle(self):
        socket = TSocket()
        socket.setHandle(self.request)
        protocol, processor = THeaderProtocol(socket), GraphService.Processor(Session(self.server))
        self.server.sockets.append(self.request)
        try:
            while True:
                processor.process(protocol, protocol)
        except (TTransportException, OSError):
            pass


class StandIn(socketserver.ThreadingTCPServer):
    """`before(statement)` may raise `Refused`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.spaces, self.unspread, self.signed_in, self.sockets = {}, set(), set(), []
        self.before = lambda statement: None

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
