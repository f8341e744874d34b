class: GalaxyWorkflow
label: "pygpu: reads to normalised depth"
doc: Trims and maps each sample's reads, measures their depth, corrects it for GC content, and makes one report.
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
  window:
    type: int
    default: 1000
    doc: Bases in a window.
outputs:
  alignments: {outputSource: map/alignments}
  depth: {outputSource: measure/windows}
  ratios: {outputSource: measure/ratios}
  track: {outputSource: measure/track}
  report: {outputSource: summarise/report}
steps:
  map:
    tool_id: pygpu_map
    state:
      reference: {source: history}
      reads: {layout: collection}
      cleaning: {wanted: "yes"}
    in:
      reference|fasta: genome
      reads|pair: reads
    out:
      alignments: {rename: Alignments}
      report: {hide: true}
      metrics: {hide: true}
      qc_metrics: {hide: true}
  measure:
    tool_id: pygpu_depth
    state:
      reference: {source: history}
    in:
      reference|fasta: genome
      alignments: map/alignments
      window: window
    out:
      windows: {rename: Depth}
      ratios: {rename: Ratios for CNVkit}
      track: {rename: Depth track}
      report: {hide: true}
      metrics: {hide: true}
  summarise:
    tool_id: pygpu_report
    state:
      groups: [{metrics: {$link: map/qc_metrics}}, {metrics: {$link: map/metrics}}, {metrics: {$link: measure/metrics}}]
    out:
      report: {rename: Report}
