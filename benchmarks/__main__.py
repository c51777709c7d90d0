"""`python -m benchmarks [SUITE...]` prints each suite's table, and fails if any answers disagree."""

import importlib
import sys
from pathlib import Path

SUITES = sorted(
    path.stem for path in Path(__file__).parent.glob("[a-z]*.py") if "\ndef run(" in path.read_text()
)

if unknown := set(sys.argv[1:]) - set(SUITES):
    sys.exit(f"No suite {', '.join(unknown)}. The suites are {', '.join(SUITES)}.")
for suite in sys.argv[1:] or SUITES:
    print(f"\n## {suite.capitalize()}\n", flush=True)
    importlib.import_module(f"benchmarks.{suite}").run()
