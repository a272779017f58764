"""What every layer needs to run: compiled kernels, threads, progress events, limits and safe writing."""
