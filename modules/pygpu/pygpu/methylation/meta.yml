name: pygpu_methylation
description: Cytosine methylation from bisulfite or enzymatic alignments, on a GPU or a CPU
keywords:
  - methylation
  - bisulfite
  - cpg
  - bam
  - cram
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
    - alignments:
        type: file
        description: Coordinate-sorted BAM or CRAM file from pygpu/map, Bismark or bwa-meth; it needs no index
        pattern: "*.{bam,cram}"
        ontologies:
          - edam: "http://edamontology.org/format_2572" # BAM
          - edam: "http://edamontology.org/format_3462" # CRAM
  - - meta2:
        type: map
        description: Reference information, e.g. `[ id:'genome' ]`
    - fasta:
        type: file
        description: Reference genome, plain or compressed
        pattern: "*.{fa,fasta,fna}{,.gz}"
        ontologies:
          - edam: "http://edamontology.org/format_1929" # FASTA
output:
  coverage:
    - - meta:
          type: map
          description: The sample information, unchanged
      - "*.bismark.cov.gz":
          type: file
          description: Methylated and unmethylated calls at each site, in Bismark's format
          pattern: "*.bismark.cov.gz"
          ontologies:
            - edam: "http://edamontology.org/format_3475" # TSV
  bedgraph:
    - - meta:
          type: map
          description: The sample information, unchanged
      - "*.bedGraph.gz":
          type: file
          description: The percentage methylated at each site
          pattern: "*.bedGraph.gz"
          ontologies:
            - edam: "http://edamontology.org/format_3583" # bedGraph
  cytosine_report:
    - - meta:
          type: map
          description: The sample information, unchanged
      - "*.{CpG,CX}_report.txt.gz":
          type: file
          description: Every cytosine of the chosen context; only with `--cytosine-report`
          pattern: "*.{CpG,CX}_report.txt.gz"
          ontologies:
            - edam: "http://edamontology.org/format_3475" # TSV
  methylkit:
    - - meta:
          type: map
          description: The sample information, unchanged
      - "*.methylKit.txt.gz":
          type: file
          description: The sites in methylKit's format; only with `--methylkit`
          pattern: "*.methylKit.txt.gz"
          ontologies:
            - edam: "http://edamontology.org/format_3475" # TSV
  splitting_report:
    - - meta:
          type: map
          description: The sample information, unchanged
      - "*_bismark_splitting_report.txt":
          type: file
          description: Calls by context, in Bismark's format, for MultiQC
          pattern: "*_bismark_splitting_report.txt"
          ontologies: []
  mbias:
    - - meta:
          type: map
          description: The sample information, unchanged
      - "*_bismark.M-bias.txt":
          type: file
          description: Calls by cycle, in Bismark's format, for MultiQC
          pattern: "*_bismark.M-bias.txt"
          ontologies: []
  json:
    - - meta:
          type: map
          description: The sample information, unchanged
      - "*.methylation.json":
          type: file
          description: Methylation metrics, for pygpu/report
          pattern: "*.methylation.json"
          ontologies:
            - edam: "http://edamontology.org/format_3464" # JSON
  html:
    - - meta:
          type: map
          description: The sample information, unchanged
      - "*.methylation.html":
          type: file
          description: Report
          pattern: "*.methylation.html"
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
