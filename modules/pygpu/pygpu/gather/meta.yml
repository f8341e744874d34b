name: pygpu_gather
description: Join the shards of pygpu/map into a sorted, duplicate-marked, indexed BAM or CRAM file
keywords:
  - gather
  - merge
  - bam
  - cram
  - duplicates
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
    - shards:
        type: file
        description: All the shards of the sample, from pygpu/map, in any order. A BED file that `--depth-regions` names in `ext.args` may come with them
        pattern: "*.shard"
        ontologies: []
  - - meta2:
        type: map
        description: Reference information, e.g. `[ id:'genome' ]`
    - fasta:
        type: file
        description: The reference that the shards were mapped to
        pattern: "*.{fa,fasta,fna}{,.gz}"
        ontologies:
          - edam: "http://edamontology.org/format_1929" # FASTA
  - output_fmt:
      type: string
      description: The output format
      enum: ["bam", "cram"]
output:
  bam:
    - - meta:
          type: map
          description: The sample information, unchanged
      - "*.bam":
          type: file
          description: Sorted BAM file
          pattern: "*.bam"
          ontologies:
            - edam: "http://edamontology.org/format_2572" # BAM
  bai:
    - - meta:
          type: map
          description: The sample information, unchanged
      - "*.bai":
          type: file
          description: BAM index
          pattern: "*.bai"
          ontologies:
            - edam: "http://edamontology.org/format_3327" # BAI
  csi:
    - - meta:
          type: map
          description: The sample information, unchanged
      - "*.csi":
          type: file
          description: BAM index in place of the BAI, with `--csi` or a contig over 512 Mb
          pattern: "*.csi"
          ontologies: []
  cram:
    - - meta:
          type: map
          description: The sample information, unchanged
      - "*.cram":
          type: file
          description: Sorted CRAM file
          pattern: "*.cram"
          ontologies:
            - edam: "http://edamontology.org/format_3462" # CRAM
  crai:
    - - meta:
          type: map
          description: The sample information, unchanged
      - "*.crai":
          type: file
          description: CRAM index
          pattern: "*.crai"
          ontologies: []
  duplicate_metrics:
    - - meta:
          type: map
          description: The sample information, unchanged
      - "*.duplicate_metrics.txt":
          type: file
          description: Duplicate metrics in Picard's format; absent if mapped with `--no-mark-duplicates`
          pattern: "*.duplicate_metrics.txt"
          ontologies: []
  flagstat:
    - - meta:
          type: map
          description: The sample information, unchanged
      - "*.flagstat":
          type: file
          description: Counts of records in the format of samtools flagstat
          pattern: "*.flagstat"
          ontologies: []
  json:
    - - meta:
          type: map
          description: The sample information, unchanged
      - "*.mapping.json":
          type: file
          description: Mapping metrics, for pygpu/report
          pattern: "*.mapping.json"
          ontologies:
            - edam: "http://edamontology.org/format_3464" # JSON
  qc_json:
    - - meta:
          type: map
          description: The sample information, unchanged
      - "*.qc.json":
          type: file
          description: Read metrics in fastp's layout; only if mapped with `--qc`
          pattern: "*.qc.json"
          ontologies:
            - edam: "http://edamontology.org/format_3464" # JSON
  html:
    - - meta:
          type: map
          description: The sample information, unchanged
      - "*.mapping.html":
          type: file
          description: Report
          pattern: "*.mapping.html"
          ontologies:
            - edam: "http://edamontology.org/format_2331" # HTML
  bismark_report:
    - - meta:
          type: map
          description: The sample information, unchanged
      - "*_{PE,SE}_report.txt":
          type: file
          description: Alignment report in Bismark's format; only if mapped with `--bisulfite`
          pattern: "*_{PE,SE}_report.txt"
          ontologies: []
  depth_bed:
    - - meta:
          type: map
          description: The sample information, unchanged
      - "*.windows.bed.gz":
          type: file
          description: Mean depth, reads, GC and normalised depth of each window or region; only with `--depth`
          pattern: "*.windows.bed.gz"
          ontologies:
            - edam: "http://edamontology.org/format_3003" # BED
  depth_cnr:
    - - meta:
          type: map
          description: The sample information, unchanged
      - "*.cnr":
          type: file
          description: Copy ratios in CNVkit's format; only with `--depth`
          pattern: "*.cnr"
          ontologies:
            - edam: "http://edamontology.org/format_3475" # TSV
  depth_bigwig:
    - - meta:
          type: map
          description: The sample information, unchanged
      - "*.bw":
          type: file
          description: Depth for a genome browser; only with `--depth`
          pattern: "*.bw"
          ontologies:
            - edam: "http://edamontology.org/format_3006" # bigWig
  depth_summary_txt:
    - - meta:
          type: map
          description: The sample information, unchanged
      - "*.mosdepth.summary.txt":
          type: file
          description: Depth of each contig in mosdepth's format; only with `--depth`
          pattern: "*.mosdepth.summary.txt"
          ontologies: []
  depth_global_txt:
    - - meta:
          type: map
          description: The sample information, unchanged
      - "*.mosdepth.global.dist.txt":
          type: file
          description: Coverage distribution in mosdepth's format; only with `--depth`
          pattern: "*.mosdepth.global.dist.txt"
          ontologies: []
  depth_regions_txt:
    - - meta:
          type: map
          description: The sample information, unchanged
      - "*.mosdepth.region.dist.txt":
          type: file
          description: Coverage distribution within the regions; only with `--depth-regions`
          pattern: "*.mosdepth.region.dist.txt"
          ontologies: []
  depth_json:
    - - meta:
          type: map
          description: The sample information, unchanged
      - "*.depth.json":
          type: file
          description: Depth metrics, for pygpu/report; only with `--depth`
          pattern: "*.depth.json"
          ontologies:
            - edam: "http://edamontology.org/format_3464" # JSON
  depth_html:
    - - meta:
          type: map
          description: The sample information, unchanged
      - "*.depth.html":
          type: file
          description: Report on depth; only with `--depth`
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
