"""External merge sort of records of any length, on the device; and the manifests of shards. Private."""
