"""Builds a labelled set from any folder of photos, and measures detectors on it."""
