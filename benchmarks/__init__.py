"""Speed, memory and accuracy beside the peers. Run all with ``python -m benchmarks``."""
