name: pygpu_graphpaths
description: Find the shortest paths between all pairs of a network's vertices, on a GPU or a CPU
keywords:
  - network
  - graph
  - shortest paths
  - closeness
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
        description: Edge list, STRING's links, SIF, Matrix Market or NumPy matrix
        pattern: "*.{tsv,csv,txt,sif,mtx,npy}{,.gz}"
        ontologies:
          - edam: "http://edamontology.org/format_3475" # TSV
          - edam: "http://edamontology.org/format_3752" # CSV
  - output_fmt:
      type: string
      description: The format of the distances, `tsv` or `npy`; or `none`, for only the closeness
  - save_closeness:
      type: boolean
      description: Also write each vertex's closeness, which refuses negative weights
output:
  tsv:
    - - meta:
          type: map
          description: The network information, unchanged
      - "*.distances.tsv":
          type: file
          description: A line for each ordered pair of vertices
          pattern: "*.distances.tsv"
          ontologies:
            - edam: "http://edamontology.org/format_3475" # TSV
  npy:
    - - meta:
          type: map
          description: The network information, unchanged
      - "*.distances.npy":
          type: file
          description: The distances as a matrix, with a row for each source
          pattern: "*.distances.npy"
          ontologies: []
  closeness:
    - - meta:
          type: map
          description: The network information, unchanged
      - "*.closeness.tsv":
          type: file
          description: Each vertex's closeness, in the matrix's order, with `save_closeness`
          pattern: "*.closeness.tsv"
          ontologies:
            - edam: "http://edamontology.org/format_3475" # TSV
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
