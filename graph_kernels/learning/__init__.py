"""Graph learning. Only a worker that trains or infers loads it, since most of it needs torch."""

from importlib.util import find_spec

from graph_kernels.errors import CodedError


def require_torch() -> None:
    """Looks for it without loading it."""
    if not all(map(find_spec, ("torch", "torch_geometric", "safetensors"))):
        message = "This needs PyTorch, which the server lacks. Install it with: pip install 'graphray[learn]'"
        raise CodedError("LEARNING_NOT_INSTALLED", message)
