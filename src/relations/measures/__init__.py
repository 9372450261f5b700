"""The measures for relations. Each gives a score of the shape (sources, targets)."""
