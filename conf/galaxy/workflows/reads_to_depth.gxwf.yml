# Galaxy runs a workflow only if each step's state has every field of its tool.
class: GalaxyWorkflow
label: "pygpu: reads to normalised depth"
doc: Trims and maps each sample's reads, measures their depth, corrects it for GC content, and makes one report.
license: MIT
inputs:
  reads:
    type: collection
    position: {left: 0, top: 0}
    collection_type: list:paired
    doc: A list with a pair of FASTQ datasets for each sample.
  genome:
    type: data
    position: {left: 0, top: 140}
    format: [fasta, fasta.gz]
    doc: The reference genome.
  window:
    type: int
    position: {left: 0, top: 280}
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
    tool_version: 0.1.0+galaxy0
    position: {left: 300, top: 0}
    state:
      reference: {source: history, fasta: {$link: genome}}
      reads: {layout: collection, pair: {$link: reads}}
      sample_name: null
      cleaning:
        wanted: "yes"
        adapters: {disable_adapter_trimming: false, poly_g: null}
        cutting: {trim_front1: 0, trim_tail1: 0, trim_front2: null, trim_tail2: null, cut_front: false, cut_tail: false,
          cut_right: false, cut_window_size: 4, cut_mean_quality: 20}
        filters: {qualified_quality_phred: 15, unqualified_percent_limit: 40, n_base_limit: 5, length_required: 15,
          length_limit: 0, complexity_threshold: 0}
      bisulfite: null
      advanced: {mark_duplicates: true, multi_mappers: best, rrbs: false, rrbs_site: null, rrbs_sizes: null, phred: null}
    out:
      alignments: {rename: Alignments}
      report: {hide: true}
      metrics: {hide: true}
      qc_metrics: {hide: true}
  measure:
    tool_id: pygpu_depth
    tool_version: 0.1.0+galaxy0
    position: {left: 600, top: 200}
    state:
      reference: {source: history, fasta: {$link: genome}}
      alignments: {$link: map/alignments}
      sample_name: null
      window: {$link: window}
      regions: null
      control: null
      advanced: {min_mapq: 0, exclude_flags: 1796, mate_overlaps: once, multi_mappers: best, gc_normalisation: median,
        max_n: 0.1}
    out:
      windows: {rename: Depth}
      ratios: {rename: Ratios for CNVkit}
      track: {rename: Depth track}
      report: {hide: true}
      metrics: {hide: true}
  summarise:
    tool_id: pygpu_report
    tool_version: 0.1.0+galaxy0
    position: {left: 900, top: 0}
    state:
      groups: [{metrics: {$link: map/qc_metrics}}, {metrics: {$link: map/metrics}}, {metrics: {$link: measure/metrics}}]
    out:
      report: {rename: Report}
