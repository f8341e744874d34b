"""Give reads the tags that their titles hold: UMIs, and SAM tags in comments.

A title is a FASTQ record's first line: a name, and after a blank a comment.
"""

from pygpu.reads.tagging.lanes import Tagging, UmiSource, check_tagging, tag_barcodes, tag_reads

__all__ = ["Tagging", "UmiSource", "check_tagging", "tag_barcodes", "tag_reads"]
