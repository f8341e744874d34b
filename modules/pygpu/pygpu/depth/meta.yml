name: pygpu_depth
description: Read depth in windows or regions, normalised for GC content, on a GPU or a CPU
keywords:
  - depth
  - coverage
  - cnv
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
        description: Coordinate-sorted BAM or CRAM file; it needs no index
        pattern: "*.{bam,cram}"
        ontologies:
          - edam: "http://edamontology.org/format_2572" # BAM
          - edam: "http://edamontology.org/format_3462" # CRAM
    - control:
        type: file
        description: Alignments of a control sample to take the ratio against, or `[]`
        pattern: "*.{bam,cram}"
        ontologies:
          - edam: "http://edamontology.org/format_2572" # BAM
          - edam: "http://edamontology.org/format_3462" # CRAM
  - - meta2:
        type: map
        description: Reference information, e.g. `[ id:'genome' ]`
    - fasta:
        type: file
        description: |
          Reference genome, plain or compressed; or `[ fasta, alt ]`,
          where `alt` lists its ALT contigs, as bwa's `.alt` file does.
        pattern: "*.{fa,fasta,fna}{,.gz}"
        ontologies:
          - edam: "http://edamontology.org/format_1929" # FASTA
  - - meta3:
        type: map
        description: Information on the regions, e.g. `[ id:'exome' ]`
    - regions:
        type: file
        description: Regions to measure in place of windows, or `[]`
        pattern: "*.bed{,.gz}"
        ontologies:
          - edam: "http://edamontology.org/format_3003" # BED
output:
  bed:
    - - meta:
          type: map
          description: The sample information, unchanged
      - "*.windows.bed.gz":
          type: file
          description: Mean depth, reads, GC and normalised depth of each window or region
          pattern: "*.windows.bed.gz"
          ontologies:
            - edam: "http://edamontology.org/format_3003" # BED
  cnr:
    - - meta:
          type: map
          description: The sample information, unchanged
      - "*.cnr":
          type: file
          description: Copy ratios in CNVkit's format
          pattern: "*.cnr"
          ontologies:
            - edam: "http://edamontology.org/format_3475" # TSV
  bigwig:
    - - meta:
          type: map
          description: The sample information, unchanged
      - "*.bw":
          type: file
          description: Depth for a genome browser
          pattern: "*.bw"
          ontologies:
            - edam: "http://edamontology.org/format_3006" # bigWig
  summary_txt:
    - - meta:
          type: map
          description: The sample information, unchanged
      - "*.mosdepth.summary.txt":
          type: file
          description: Depth of each contig in mosdepth's format
          pattern: "*.mosdepth.summary.txt"
          ontologies: []
  global_txt:
    - - meta:
          type: map
          description: The sample information, unchanged
      - "*.mosdepth.global.dist.txt":
          type: file
          description: Coverage distribution in mosdepth's format
          pattern: "*.mosdepth.global.dist.txt"
          ontologies: []
  regions_txt:
    - - meta:
          type: map
          description: The sample information, unchanged
      - "*.mosdepth.region.dist.txt":
          type: file
          description: Coverage distribution within the regions; only with regions
          pattern: "*.mosdepth.region.dist.txt"
          ontologies: []
  json:
    - - meta:
          type: map
          description: The sample information, unchanged
      - "*.depth.json":
          type: file
          description: Depth metrics, for pygpu/report
          pattern: "*.depth.json"
          ontologies:
            - edam: "http://edamontology.org/format_3464" # JSON
  html:
    - - meta:
          type: map
          description: The sample information, unchanged
      - "*.depth.html":
          type: file
          description: Report
          pattern: "*.depth.html"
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
