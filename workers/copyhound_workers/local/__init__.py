"""The whole service as processes on this machine: for `copyhound up`, the tests and the benchmarks."""
