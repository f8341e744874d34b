"""From sorted alignments to what they show at each reference position. Private."""
