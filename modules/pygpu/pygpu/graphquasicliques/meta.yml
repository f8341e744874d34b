name: pygpu_graphquasicliques
description: List the maximal quasi-cliques of a network, on a GPU or a CPU
keywords:
  - network
  - graph mining
  - quasi-cliques
  - protein complexes
  - gpu
tools:
  - pygpu:
      description: GPU genomics that also runs on a CPU, with the same records from both.
      doi: "no DOI available"
      licence: ["MIT"]
      identifier: ""
input:
  - - meta:
        type: map
        description: Network information, e.g. `[ id:'string' ]`
    - network:
        type: file
        description: Edge list, STRING's links, BioGRID, SIF, GraphML, t/v/e lines, adjacency lists or a matrix
        pattern: "*"
        ontologies: []
    - labels:
        type: file
        description: Two columns, of vertices' names and labels; or `[]`
        pattern: "*.{tsv,csv,txt}{,.gz}"
        ontologies: []
  - gamma:
      type: float
      description: The share of a set's other vertices that each is joined to, from 0.5 to 1
  - min_size:
      type: integer
      description: The fewest vertices of a set
  - output_fmt:
      type: string
      description: The format, `tsv` or `gmt`; or `shard`, with `--shard I/N` in `ext.args2`
  - save_report:
      type: boolean
      description: Also write metrics for pygpu/report; not with `shard`
output:
  tsv:
    - - meta:
          type: map
          description: The network information, unchanged
      - "*.tsv":
          type: file
          description: A set of vertices on each line, the largest first
          pattern: "*.tsv"
          ontologies:
            - edam: "http://edamontology.org/format_3475" # TSV
  gmt:
    - - meta:
          type: map
          description: The network information, unchanged
      - "*.gmt":
          type: file
          description: The sets as GMT, for enrichment tools
          pattern: "*.gmt"
          ontologies: []
  shard:
    - - meta:
          type: map
          description: The network information, unchanged
      - "*.shard":
          type: file
          description: One share of the search, for pygpu/graphmerge
          pattern: "*.shard"
          ontologies: []
  json:
    - - meta:
          type: map
          description: The network information, unchanged
      - "*.json":
          type: file
          description: Metrics for pygpu/report, with `save_report`
          pattern: "*.json"
          ontologies:
            - edam: "http://edamontology.org/format_3464" # JSON
  versions_pygpu:
    - - ${task.process}:
          type: string
          description: The name of the process
      - pygpu:
          type: string
          description: The name of the tool
      - "pygpu --version | sed 's/^pygpu //'":
          type: eval
          description: The expression to obtain the version of the tool
topics:
  versions:
    - - ${task.process}:
          type: string
          description: The name of the process
      - pygpu:
          type: string
          description: The name of the tool
      - "pygpu --version | sed 's/^pygpu //'":
          type: eval
          description: The expression to obtain the version of the tool
authors:
  - "The pygpu contributors"
maintainers:
  - "The pygpu contributors"
