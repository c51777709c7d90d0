"""Times ten million table rows becoming a stored graph. Each case has a process, for its peak memory."""

import multiprocessing
import sqlite3
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from tests.support.tools import Bench

Tables = dict[str, pa.Table]


def texts(prefix: str, numbers: np.ndarray) -> pa.Array:
    return pc.utf8_replace_slice(pa.array(numbers).cast(pa.string()), 0, 0, prefix)


def times(chance: np.random.Generator, count: int) -> pa.Array:
    return pa.array(chance.integers(1_700_000_000, 1_730_000_000, count), pa.timestamp("s"))


def shop(rows: int) -> Tables:
    """Four tables with numbered rows, all of which become nodes."""
    chance = np.random.default_rng(1)
    customers, products, orders, lines = rows // 10, rows // 100, rows * 29 // 100, rows * 6 // 10

    def ids(count: int) -> np.ndarray:
        return np.arange(1, count + 1)

    def among(count: int, size: int) -> np.ndarray:
        return chance.integers(1, count + 1, size)

    return {
        "customers": pa.table(
            {
                "id": ids(customers),
                "name": texts("Customer ", ids(customers)),
                "country": texts("C", among(50, customers)),
            }
        ),
        "products": pa.table(
            {
                "id": ids(products),
                "name": texts("Product ", ids(products)),
                "price": among(9999, products) / 100,
            }
        ),
        "orders": pa.table(
            {"id": ids(orders), "customer_id": among(customers, orders), "placed": times(chance, orders)}
        ),
        "lines": pa.table(
            {
                "id": ids(lines),
                "order_id": among(orders, lines),
                "product_id": among(products, lines),
                "quantity": among(9, lines),
            }
        ),
    }


def bank(rows: int) -> Tables:
    """Accounts and transfers, with keys that are text and in no order."""
    chance = np.random.default_rng(1)
    accounts, transfers = rows // 10, rows * 9 // 10
    columns = {
        "transfer_id": texts("TX", chance.permutation(transfers)),
        **{
            end: texts("ACC", chance.integers(0, accounts, transfers))
            for end in ("from_account", "to_account")
        },
        "amount": chance.integers(1, 10**6, transfers) / 100,
        "time": times(chance, transfers),
    }
    holders = {
        "account_id": texts("ACC", chance.permutation(accounts)),
        "holder": texts("Holder ", np.arange(accounts)),
    }
    return {"accounts": pa.table(holders), "transfers": pa.table(columns)}


def write(folder: Path, make: Callable[[int], Tables], rows: int, form: str) -> None:
    for name, table in make(rows).items():
        if form == "CSV":
            pyarrow.csv.write_csv(
                table, folder / f"{name}.csv", pyarrow.csv.WriteOptions(quoting_style="none")
            )
        elif form == "Parquet":
            pyarrow.parquet.write_table(table, folder / f"{name}.parquet")
        else:
            insert(folder / "tables.db", name, table)


def insert(path: Path, name: str, table: pa.Table) -> None:
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(f"CREATE TABLE {name} ({', '.join(table.column_names)})")
        for batch in table.to_batches(2**16):
            cells = [
                (column.cast(pa.string()) if pa.types.is_temporal(column.type) else column).to_pylist()
                for column in batch
            ]
            database.executemany(
                f"INSERT INTO {name} VALUES ({', '.join('?' * len(cells))})", zip(*cells, strict=True)
            )


def measure(folder: Path, arguments: dict[str, Any]) -> str:
    from graph_kernels.jit import load_all_kernels

    load_all_kernels()
    paths = sorted(folder.iterdir())
    bench = Bench(folder)
    filenames = [bench.upload(path.name, path.read_bytes()) for path in paths]
    start = time.perf_counter()
    built = bench.call("construct_graph", filenames=filenames, **arguments)
    middle = time.perf_counter()
    bench.call("load_constructed_graph", dataset_id=built["dataset_id"])
    end = time.perf_counter()
    peak_kib = int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])
    megabytes = sum(path.stat().st_size for path in paths) / 1e6
    counts = f"{megabytes:.0f} | {built['num_nodes']:,} | {built['num_edges']:,}"
    return f"{counts} | {middle - start:.1f} | {end - middle:.1f} | {peak_kib / 2**20:.2f}"


def in_new_process(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


CASES = [
    ("Shop", shop, "CSV", {}),
    ("Shop", shop, "Parquet", {}),
    ("Shop", shop, "SQLite", {}),
    ("Bank, transfers as edges", bank, "CSV", {"edge_tables": ["transfers"]}),
    ("Bank, transfers as nodes", bank, "CSV", {}),
]


def run(rows: int = 10_000_000) -> None:
    print(
        "| Tables | Format | MB | Nodes | Edges | Construct, s | Load, s | Peak, GiB |\n" + "|---" * 8 + "|"
    )
    for label, make, form, arguments in CASES:
        with tempfile.TemporaryDirectory() as folder:
            in_new_process(write, Path(folder), make, rows, form)
            print(f"| {label} | {form} | {in_new_process(measure, Path(folder), arguments)} |", flush=True)
