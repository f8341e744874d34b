name: pygpu_index
description: Build the index of a reference genome for pygpu map, on a GPU or a CPU
keywords:
  - index
  - fasta
  - reference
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
        description: Reference information, e.g. `[ id:'genome' ]`
    - fasta:
        type: file
        description: Reference genome, plain or compressed
        pattern: "*.{fa,fasta,fna}{,.gz}"
        ontologies:
          - edam: "http://edamontology.org/format_1929" # FASTA
output:
  index:
    - - meta:
          type: map
          description: Reference information, e.g. `[ id:'genome' ]`
      - pygpu:
          type: directory
          description: The index
          pattern: "pygpu"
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
