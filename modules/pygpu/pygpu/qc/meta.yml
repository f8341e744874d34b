name: pygpu_qc
description: Trim, filter and optionally deduplicate one lane of short reads, on a GPU or a CPU
keywords:
  - qc
  - trimming
  - adapters
  - duplicates
  - fastq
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
        description: One FASTQ file, or R1 and R2, plain or compressed
        pattern: "*.{fq,fastq}{,.gz}"
        ontologies:
          - edam: "http://edamontology.org/format_1930" # FASTQ
output:
  reads:
    - - meta:
          type: map
          description: The sample information, unchanged
      - "*.fastq.gz":
          type: file
          description: The reads that passed, as a list of one or two files
          pattern: "*.fastq.gz"
          ontologies:
            - edam: "http://edamontology.org/format_1930" # FASTQ
  json:
    - - meta:
          type: map
          description: The sample information, unchanged
      - "*.json":
          type: file
          description: Metrics in fastp's layout, for pygpu/report and MultiQC
          pattern: "*.json"
          ontologies:
            - edam: "http://edamontology.org/format_3464" # JSON
  html:
    - - meta:
          type: map
          description: The sample information, unchanged
      - "*.html":
          type: file
          description: Report
          pattern: "*.html"
          ontologies:
            - edam: "http://edamontology.org/format_2331" # HTML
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
