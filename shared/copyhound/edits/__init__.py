"""Random edits that make copies for training and benchmarks, and track where each source ends up."""
