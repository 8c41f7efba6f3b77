"""From pixels to what the index and the first check need: regions, fingerprints, cells and hashes."""
