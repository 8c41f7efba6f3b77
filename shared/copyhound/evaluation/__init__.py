"""The papers' protocols, each of which turns a folder of photos into a report."""
