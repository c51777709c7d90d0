"""SQLite files, and dumps in the dialects of SQLite, PostgreSQL and MySQL."""

import gzip
import sqlite3
from contextlib import closing
from datetime import date

import pytest

from tests.support.tables import construct, edges, refusal, select

SQLITE = """
PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE "team" (id INTEGER PRIMARY KEY AUTOINCREMENT, key CHAR(3), name TEXT);
INSERT INTO team (key, name) VALUES ('007', replace('It''s; a\\n-- "b" \\', '\\n', char(10)));
CREATE TABLE IF NOT EXISTS player (
  id INT, team INTEGER REFERENCES Team, -- a comment; with 'a quote
  active BOOLEAN DEFAULT 1, joined DATE, fee NUMERIC(6, 2), PRIMARY KEY (id), CHECK (fee > 0));
INSERT INTO player (id, team, joined, fee)
  VALUES (5, 1, '2024-01-31', 2), (6, NULL, NULL, 2.5), (7, 1, NULL, 1);
UPDATE player SET active = 0 WHERE id = 6;
DELETE FROM player WHERE id = 7;
CREATE TRIGGER wipe AFTER INSERT ON team BEGIN SELECT 1; DELETE FROM player; END;
CREATE VIEW everyone AS SELECT * FROM player;
COMMIT;
"""
POSTGRES = """--
-- PostgreSQL database dump
--
\\restrict abc
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
CREATE FUNCTION public.wipe() RETURNS void LANGUAGE sql AS $_$ DELETE FROM player;
INSERT INTO team VALUES (9); $_$;
CREATE TABLE public.player (
    id bigint NOT NULL, team integer, active boolean DEFAULT true, joined date, fee numeric(6,2),
    twice numeric GENERATED ALWAYS AS ((fee * (2)::numeric)) STORED);
ALTER TABLE public.player OWNER TO me;
CREATE TABLE public.team (id integer NOT NULL, key public.code, name character varying(40) DEFAULT ''::text);
ALTER TABLE ONLY public.team ALTER COLUMN id SET DEFAULT nextval('public.team_id_seq'::regclass);
COPY public.player (id, team, active, joined, fee) FROM stdin;
5\t1\tt\t2024-01-31\t2.00
6\t\\N\tf\t\\N\t2.50
\\.
COPY public.team (id, key, name) FROM stdin;
1\t007\tIt's; a\\n-- "b" \\\\
\\.
ALTER TABLE ONLY public.player ADD CONSTRAINT player_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.team ADD CONSTRAINT team_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.player
    ADD CONSTRAINT fk FOREIGN KEY (team) REFERENCES public.team(id) ON DELETE CASCADE;
"""
MYSQL = r"""-- MySQL dump 10.13
/*!40101 SET NAMES utf8mb4 */;
DROP TABLE IF EXISTS `player`;
CREATE TABLE `player` (
  `id` int(11) unsigned NOT NULL AUTO_INCREMENT COMMENT 'It\'s, an (id', `team` int DEFAULT NULL,
  `active` bool, `joined` date, `fee` decimal(6,2), PRIMARY KEY (`id`), KEY `by_team` (`team`),
  CONSTRAINT `fk` FOREIGN KEY (`team`) REFERENCES `team` (`id`)) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4;
LOCK TABLES `player` WRITE;
INSERT INTO `player` VALUES (5,1,1,'2024-01-31',2.00),(6,NULL,0,NULL,2.50);
UNLOCK TABLES;
DELIMITER ;;
CREATE PROCEDURE wipe() BEGIN SELECT 1; DELETE FROM player; END ;;
DELIMITER ;
CREATE TABLE `team` (`id` int, `key` enum('007','x'), `name` text) ENGINE=InnoDB;
INSERT IGNORE INTO `team` VALUES (1,_utf8mb4'007','It\'s; a\n-- \"b\" \\');
ALTER TABLE `team` ADD PRIMARY KEY (`id`), ADD KEY `k` (`key`), MODIFY `id` int NOT NULL;
"""


def database_of(script, path):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(f"PRAGMA journal_mode=WAL; {script}")
    return path.read_bytes()


@pytest.mark.parametrize("form", ["file", "gzip", "sqlite", "postgres", "mysql", "windows"])
def test_every_form_of_a_database_gives_the_same_graph(bench, tmp_path, form):
    file = database_of(SQLITE, tmp_path / "club.db")
    windows = POSTGRES.replace("\n", "\r\n").encode("utf-16")
    forms = {
        "file": file,
        "gzip": gzip.compress(file),
        "sqlite": SQLITE,
        "postgres": POSTGRES,
        "mysql": MYSQL,
    }
    built = construct(bench, {"club.sql" if form == "windows" else "club": forms.get(form, windows)})
    assert select(bench, "SELECT node, active, joined, fee, key, name FROM nodes") == [
        ("player:5", True, date(2024, 1, 31), 2, None, None),
        ("player:6", False, None, 2.5, None, None),
        ("team:1", None, None, None, "007", 'It\'s; a\n-- "b" \\'),
    ]
    assert edges(bench) == [("player:5", "player.team", "team:1")]
    assert {table["key_origin"] for table in built["report"]["tables"]} == {"schema"}


def test_columns_of_mixed_types_blobs_and_broken_declarations_lose_nothing_silently(bench, tmp_path):
    script = """
    CREATE TABLE "a ""b" (x BLOB, y TEXT, mixed, gaps INTEGER, photo BLOB, PRIMARY KEY (y, x)) WITHOUT ROWID;
    INSERT INTO "a ""b" VALUES (x'ff00', 'p', 1, '', zeroblob(99)), (x'01', 'q', 'one', 4, NULL);
    CREATE TABLE c (x, y, z REFERENCES gone, FOREIGN KEY (y, x) REFERENCES "a ""b");
    INSERT INTO c VALUES (x'01', 'q', 1), (x'01', 'q', 1);
    CREATE TABLE empty (id INTEGER PRIMARY KEY);
    """
    built = construct(bench, {"odd.db": database_of(script, tmp_path / "odd.db")})
    assert select(bench, "SELECT node, mixed, gaps FROM nodes LIMIT 2") == [
        ('a "b:p,ff00', "1", None),
        ('a "b:q,01', "one", 4),
    ]
    assert edges(bench) == [(f"c:{row}", "c.y,x", 'a "b:q,01') for row in (1, 2)]
    assert ["photo" in built["report"]["notes"][0], "'gone'" in built["report"]["notes"][1]] == [True, True]


def test_long_decimals_keep_every_digit(bench):
    long = "-12345678901234567890.0123456789"
    construct(
        bench, {"t.sql": f"CREATE TABLE t (id int, v numeric(30,10)); INSERT INTO t VALUES (1, {long});"}
    )
    assert bench.call("get_node_info", node="t:1")["properties"]["v"] == long


@pytest.mark.parametrize(
    "statement",
    [
        "ATTACH '{}' AS other;",
        "COPY t (a) TO '{}';",
        "COPY t (a) FROM '{}';",
        ".output {}",
        "INSERT INTO t VALUES (load_extension('{}'));",
        "INSERT INTO t WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT i FROM n;",
        "INSERT INTO t SELECT file FROM pragma_database_list;",
        "INSERT INTO t VALUES (now());",
        "INSERT INTO t VALUES ('cut short",
        "INSERT INTO t VALUES (1), (2",
        "INSERT INTO missing VALUES (1);",
        "COPY t (a) FROM stdin;\n1\n",
        "CREATE TABLE u AS SELECT 1;",
        "CREATE TABLE u (a));",
        "ALTER TABLE t RENAME TO u;",
        "USE club\nGO\nINSERT t VALUES (1);",
        "SELECT 1 AS a INTO u;",
        "ROLLBACK;",
    ],
)
def test_what_cannot_be_replayed_in_isolation_is_refused_with_its_line(bench, tmp_path, statement):
    outside = tmp_path / "written"
    dump = f"CREATE TABLE t (a);\nVACUUM INTO '{outside}';\n{statement.format(outside)}"
    assert "line 3" in refusal(construct, bench, {"t.sql": dump}).message
    assert not outside.exists()


def test_a_database_that_is_cut_short_or_empty_is_refused(bench, tmp_path):
    cut = database_of(SQLITE, tmp_path / "club.db")[:5000]
    for files in ({"club.db": cut}, {"club.sql": "-- nothing\n"}):
        assert refusal(construct, bench, files).code == "INVALID_FILE"
