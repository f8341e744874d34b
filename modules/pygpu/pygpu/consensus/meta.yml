name: pygpu_consensus
description: Find the consensus of each group of reads by partial order alignment, on a GPU or a CPU
keywords:
  - consensus
  - poa
  - msa
  - long reads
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
    - reads:
        type: file
        description: One or more files of reads. Each is a group, unless `--group-by` is given
        pattern: "*.{fa,fasta,fna,fq,fastq}{,.gz}"
        ontologies:
          - edam: "http://edamontology.org/format_1929" # FASTA
          - edam: "http://edamontology.org/format_1930" # FASTQ
  - save_msa:
      type: boolean
      description: Also write the multiple alignments
  - save_gfa:
      type: boolean
      description: Also write the graphs
output:
  fasta:
    - - meta:
          type: map
          description: The sample information, unchanged
      - "*.consensus.fa":
          type: file
          description: A record for each group
          pattern: "*.consensus.fa"
          ontologies:
            - edam: "http://edamontology.org/format_1929" # FASTA
  msa:
    - - meta:
          type: map
          description: The sample information, unchanged
      - "*.msa.fa":
          type: file
          description: Each group's reads and consensus with gaps, with `save_msa`
          pattern: "*.msa.fa"
          ontologies:
            - edam: "http://edamontology.org/format_1929" # FASTA
  gfa:
    - - meta:
          type: map
          description: The sample information, unchanged
      - "*.gfa":
          type: file
          description: The graphs as GFA 1.0, with `save_gfa`
          pattern: "*.gfa"
          ontologies:
            - edam: "http://edamontology.org/format_3975" # GFA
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
