"""The consensus of groups of reads, by partial order alignment."""

from pygpu.consensus.api import Consensus, ConsensusSummary, find_consensus, write_consensus

__all__ = ["Consensus", "ConsensusSummary", "find_consensus", "write_consensus"]
