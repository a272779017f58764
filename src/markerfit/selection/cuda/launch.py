"""Starting kernels. Ours have independent threads: no barriers, shared memory or atomics."""

from typing import Any

from numba_cuda_mlir import cuda

BLOCK = 128
FEWEST_BLOCKS = 128  # The library warns about smaller grids; spare threads return at once.


def launch(kernel: Any, threads: int, *arguments: Any) -> None:
    """Run ``kernel(threads, *arguments)`` on at least that many threads."""
    kernel[max(FEWEST_BLOCKS, -(-threads // BLOCK)), BLOCK](threads, *arguments)


def free_bytes() -> float:
    """The device's free memory, once arrays that are no longer used have been released."""
    context = cuda.current_context()
    context.memory_manager.deallocations.clear()
    return context.get_memory_info().free
