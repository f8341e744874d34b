# Galaxy runs a workflow only if each step's state has every field of its tool.
class: GalaxyWorkflow
label: "pygpu: bisulfite reads to methylation"
doc: Trims and maps each sample's bisulfite or EM-seq reads, calls methylation at CpG sites, and makes one report.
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
  deduplicate:
    type: boolean
    position: {left: 0, top: 280}
    default: true
    doc: Mark duplicates and leave them out. Turn this off for RRBS or amplicons.
outputs:
  alignments: {outputSource: map/alignments}
  coverage: {outputSource: call/coverage}
  track: {outputSource: call/track}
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
      bisulfite: auto
      advanced: {mark_duplicates: {$link: deduplicate}, multi_mappers: best, rrbs: false, rrbs_site: null,
        rrbs_sizes: null, phred: null}
    out:
      alignments: {rename: Alignments}
      report: {hide: true}
      metrics: {hide: true}
      qc_metrics: {hide: true}
  call:
    tool_id: pygpu_methylation
    tool_version: 0.1.0+galaxy0
    position: {left: 600, top: 200}
    state:
      reference: {source: history, fasta: {$link: genome}}
      alignments: {$link: map/alignments}
      sample_name: null
      context: CpG
      merge_cpg: false
      min_depth: 1
      control_contig: null
      methylkit: false
      cytosine_report: false
      advanced: {min_mapq: 10, exclude_flags: 3840, mate_overlaps: once, min_base_quality: 5, ignore: 0, ignore_3prime: 0,
        ignore_r2: 0, ignore_3prime_r2: 0, min_opposite_depth: 0}
    out:
      coverage: {rename: Methylation}
      track: {rename: Methylation track}
      report: {hide: true}
      metrics: {hide: true}
  summarise:
    tool_id: pygpu_report
    tool_version: 0.1.0+galaxy0
    position: {left: 900, top: 0}
    state:
      groups: [{metrics: {$link: map/qc_metrics}}, {metrics: {$link: map/metrics}}, {metrics: {$link: call/metrics}}]
    out:
      report: {rename: Report}
