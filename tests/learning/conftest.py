import pytest

torch = pytest.importorskip("torch", reason="install the extra `learn`")
torch.set_num_threads(1)
# Loads PyG with its warnings muted.
pytest.importorskip("tests.support.pyg")
