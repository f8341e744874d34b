"""Networks from text, for the tests of their readers."""

from pygpu.graph import read_network

RECORD = "t 3 2\nv 0 kinase 1\nv 2 ligand 1\nv 1 kinase 2\ne 0 1\ne 2 1\n"
TAB3 = (
    "#BioGRID Interaction ID|Entrez Gene Interactor A|Entrez Gene Interactor B|BioGRID ID Interactor A|"
    "BioGRID ID Interactor B|Systematic Name Interactor A|Systematic Name Interactor B|Official Symbol Interactor A|"
    "Official Symbol Interactor B|Experimental System Type|Organism ID Interactor A|Organism ID Interactor B|Tags\n"
    '1|-|-|11|12|-|-|TP53|MDM2|physical|9606|9606|5" end\n'
    "2|-|-|11|13|-|ORF7|TP53|-|genetic|9606|9606|-\n"
    "3|-|-|14|11|-|-|TP53|TP53|physical|9031|9606|-\n"
    "4|-|-|15|16|-|-|-|-|physical|9606|9606|-\n"
).replace("|", "\t")
EDGE = '<edge source="a" target="b"/>'


def read_saved(folder, content, name="network.txt", **options):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_network(folder / name, **options)


def edges(network):
    ends = zip(network.sources, network.targets, network.weights, strict=True)
    return [(network.names[source], network.names[target], weight) for source, target, weight in ends]


def graphml(keys, body, default="undirected"):
    """Each key is ID/FOR/NAME."""
    keys = "".join('<key id="{}" for="{}" attr.name="{}"/>'.format(*key.split("/")) for key in keys)
    start = '<?xml version="1.0" encoding="UTF-8"?>\n<graphml xmlns="http://graphml.graphdrawing.org/xmlns">'
    return f'{start}{keys}<graph edgedefault="{default}">\n{body}</graph></graphml>'


def nodes(key, **values):
    return "".join(f'<node id="{node}"><data key="{key}">{value}</data></node>' for node, value in values.items())
