name: pygpu_align
description: Align DNA or protein sequences exactly, one to one or each against each, on a GPU or a CPU
keywords:
  - alignment
  - pairwise
  - smith-waterman
  - needleman-wunsch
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
        description: Sample information, e.g. `[ id:'liver' ]`
    - queries:
        type: file
        description: DNA or protein sequences, plain or compressed
        pattern: "*.{fa,fasta,fna,faa,fq,fastq}{,.gz}"
        ontologies:
          - edam: "http://edamontology.org/format_1929" # FASTA
          - edam: "http://edamontology.org/format_1930" # FASTQ
  - - meta2:
        type: map
        description: Information on the targets, e.g. `[ id:'windows' ]`
    - targets:
        type: file
        description: A target for each query, or any number with `--all-pairs`
        pattern: "*.{fa,fasta,fna,faa,fq,fastq}{,.gz}"
        ontologies:
          - edam: "http://edamontology.org/format_1929" # FASTA
          - edam: "http://edamontology.org/format_1930" # FASTQ
  - - meta3:
        type: map
        description: Information on the matrix, e.g. `[ id:'transitions' ]`
    - matrix:
        type: file
        description: A scoring matrix in NCBI's format, or `[]` for the default or one that `ext.args` names
        ontologies: []
output:
  tsv:
    - - meta:
          type: map
          description: The sample information, unchanged
      - "*.tsv":
          type: file
          description: Each pair's score, coordinates and CIGAR, unless `--view` is given
          pattern: "*.tsv"
          ontologies:
            - edam: "http://edamontology.org/format_3475" # TSV
  txt:
    - - meta:
          type: map
          description: The sample information, unchanged
      - "*.txt":
          type: file
          description: The aligned letters, with `--view`
          pattern: "*.txt"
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
