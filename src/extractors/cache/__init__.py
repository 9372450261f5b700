"""The representation cache: its entries in `store`, and its size limit in `eviction`."""
