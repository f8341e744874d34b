"""From any mapper's alignments to a sorted, duplicate-marked and indexed file. Private."""
