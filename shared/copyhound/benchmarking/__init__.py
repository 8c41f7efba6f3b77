"""Builds a labelled set from any folder of photos, and measures copyhound and its peers on it."""
