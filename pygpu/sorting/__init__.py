"""External merge sort of records of any length, on the device. Private."""
