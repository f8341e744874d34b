"""Network motifs (Milo and others, 2002): a census of graphlets, scored against degree-preserving shuffles.

Subgraphs are counted by formulas over degrees, triangles and wedges, and not one by one. That is the approach of PGD
(Ahmed and others, 2015) and ESCAPE (Pinar, Seshadhri and Vishal, 2017). The formulas count copies: subgraphs whose
vertices may have further edges. The induced counts follow from those by subtraction.
"""
