class: GalaxyWorkflow
label: "pygpu: bisulfite reads to methylation"
doc: Trims and maps each sample's bisulfite or EM-seq reads, calls methylation at CpG sites, and makes one report.
license: MIT
inputs:
  reads:
    type: collection
    collection_type: list:paired
    doc: A list with a pair of FASTQ datasets for each sample.
  genome:
    type: data
    format: [fasta, fasta.gz]
    doc: The reference genome.
outputs:
  alignments: {outputSource: map/alignments}
  coverage: {outputSource: call/coverage}
  track: {outputSource: call/track}
  report: {outputSource: summarise/report}
steps:
  map:
    tool_id: pygpu_map
    state:
      reference: {source: history}
      reads: {layout: collection}
      cleaning: {wanted: "yes"}
      bisulfite: auto
    in:
      reference|fasta: genome
      reads|pair: reads
    out:
      alignments: {rename: Alignments}
      report: {hide: true}
      metrics: {hide: true}
      qc_metrics: {hide: true}
  call:
    tool_id: pygpu_methylation
    state:
      reference: {source: history}
    in:
      reference|fasta: genome
      alignments: map/alignments
    out:
      coverage: {rename: Methylation}
      track: {rename: Methylation track}
      report: {hide: true}
      metrics: {hide: true}
  summarise:
    tool_id: pygpu_report
    state:
      groups: [{metrics: {$link: map/qc_metrics}}, {metrics: {$link: map/metrics}}, {metrics: {$link: call/metrics}}]
    out:
      report: {rename: Report}
