"""`make verify` multiplies the number of generated cases and crashes by this."""

import os

SCALE = int(os.environ.get("GRAPHRAY_TEST_SCALE", "1"))
