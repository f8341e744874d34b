name: pygpu_snpmap
description: Place a genotyping chip's markers on a genome build by their flanks, on a GPU or a CPU
keywords:
  - snp
  - genotyping
  - array
  - manifest
  - liftover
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
        description: Chip information, e.g. `[ id:'gsa' ]`
    - flanks:
        type: file
        description: Illumina manifest, Affymetrix annotation, dbSNP FASTA, table of name and `LEFT[A/G]RIGHT`, or VCF
        pattern: "*.{csv,tsv,txt,fas,vcf}{,.gz}"
        ontologies:
          - edam: "http://edamontology.org/format_3752" # CSV
          - edam: "http://edamontology.org/format_3475" # TSV
          - edam: "http://edamontology.org/format_1929" # FASTA
          - edam: "http://edamontology.org/format_3016" # VCF
    - old_fasta:
        type: file
        description: The reference that a VCF was made on, or `[]` for any other input
        pattern: "*.{fa,fasta,fna}{,.gz}"
        ontologies:
          - edam: "http://edamontology.org/format_1929" # FASTA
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
        description: Information on the index, e.g. `[ id:'genome' ]`
    - index:
        type: directory
        description: The reference's index from pygpu/index, or `[]` to build one in the task
output:
  vcf:
    - - meta:
          type: map
          description: The chip information, unchanged
      - "*.vcf.gz":
          type: file
          description: The placed markers, sorted and left-aligned
          pattern: "*.vcf.gz"
          ontologies:
            - edam: "http://edamontology.org/format_3016" # VCF
  index:
    - - meta:
          type: map
          description: The chip information, unchanged
      - "*.vcf.gz.{tbi,csi}":
          type: file
          description: The VCF's index; CSI if a contig exceeds 512 Mb
          pattern: "*.vcf.gz.{tbi,csi}"
          ontologies: []
  tsv:
    - - meta:
          type: map
          description: The chip information, unchanged
      - "*.tsv":
          type: file
          description: Every probe, with its status, strand, second-best hit and the reason for a failure
          pattern: "*.tsv"
          ontologies:
            - edam: "http://edamontology.org/format_3475" # TSV
  plink:
    - - meta:
          type: map
          description: The chip information, unchanged
      - "*.{update-chr,update-map,flip,flip-top,flip-plus,flip-flanks,exclude}.txt":
          type: file
          description: Lists for PLINK's options of these names, with a flip list for each strand that a manifest tells
          pattern: "*.{update-chr,update-map,flip,flip-top,flip-plus,flip-flanks,exclude}.txt"
          ontologies: []
  json:
    - - meta:
          type: map
          description: The chip information, unchanged
      - "*.snpmap.json":
          type: file
          description: Placement metrics, for pygpu/report
          pattern: "*.snpmap.json"
          ontologies:
            - edam: "http://edamontology.org/format_3464" # JSON
  html:
    - - meta:
          type: map
          description: The chip information, unchanged
      - "*.snpmap.html":
          type: file
          description: Report
          pattern: "*.snpmap.html"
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
