"""Models as sources of vectors and log-probabilities. Only this package sees tokens or caches."""
