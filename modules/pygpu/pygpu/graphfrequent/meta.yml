name: pygpu_graphfrequent
description: Find the frequent labelled patterns of a network, on a GPU or a CPU
keywords:
  - network
  - graph mining
  - frequent subgraphs
  - pattern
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
  - support:
      type: integer
      description: The fewest different images of each of a pattern's vertices
  - output_fmt:
      type: string
      description: The format, `tsv`; or `shard`, with `--shard I/N` in `ext.args2`
output:
  tsv:
    - - meta:
          type: map
          description: The network information, unchanged
      - "*.tsv":
          type: file
          description: A line for each pattern, with its support
          pattern: "*.tsv"
          ontologies:
            - edam: "http://edamontology.org/format_3475" # TSV
  shard:
    - - meta:
          type: map
          description: The network information, unchanged
      - "*.shard":
          type: file
          description: One share of the search, for pygpu/graphmerge
          pattern: "*.shard"
          ontologies: []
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
