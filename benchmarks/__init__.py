"""Quality and speed benchmarks, run by `footfall bench`."""
