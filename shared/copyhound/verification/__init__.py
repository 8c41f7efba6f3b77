"""From a shortlist to scored findings: cells, alignment, pixel agreement, metrics, fusion."""
