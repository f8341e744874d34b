"""From any mapper's alignments to a sorted, duplicate-marked and indexed file. Private.

A mapper turns each `ReadBatch` into an `AlignedBatch` (batch.py). The sink (sink.py) runs it, encodes and counts its
records, and sorts them. The `AlignedSample` that results is either finished (finish.py), or stored as a shard
(shards.py) to be joined with the others and then finished.
"""
