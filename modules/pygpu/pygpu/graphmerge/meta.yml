name: pygpu_graphmerge
description: Join the shards of a search in a network, on a GPU or a CPU
keywords:
  - network
  - graph mining
  - shards
  - merge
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
    - shards:
        type: file
        description: All the shards of one search, in any order
        pattern: "*.shard"
        ontologies: []
  - output_fmt:
      type: string
      description: The format, `tsv` or `gmt`; only sets can be `gmt`
  - save_report:
      type: boolean
      description: Also write metrics for pygpu/report; only for sets and motifs
output:
  tsv:
    - - meta:
          type: map
          description: The network information, unchanged
      - "*.tsv":
          type: file
          description: What the search would have written in one task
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
