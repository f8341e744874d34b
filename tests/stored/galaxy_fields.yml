# The fields of each Galaxy tool that users' saved workflows hold.
pygpu_align: [all_pairs, band, mode, queries, score_only, scoring|alphabet, scoring|gap_extend, scoring|gap_open,
  scoring|match, scoring|matrix, scoring|mismatch, targets, view]
pygpu_consensus: [advanced|gap_extend, advanced|gap_open, advanced|match, advanced|mismatch, advanced|no_band, advanced|qualities,
  group_by, mode, reads, save_gfa, save_msa]
pygpu_depth: [advanced|exclude_flags, advanced|gc_normalisation, advanced|mate_overlaps, advanced|max_n, advanced|min_mapq,
  advanced|multi_mappers, alignments, control, reference|fasta, reference|genome, reference|source, regions, sample_name,
  window]
pygpu_graph_cliques: [min_size, network, reading|columns, reading|direction, reading|format, reading|min_score,
  reading|organism, reading|physical, reading|titles, result|gmt, result|kind, result|merge_overlaps, result|top,
  size]
pygpu_graph_frequent: [labels|labels, labels|source, labels|table, max_edges, network, reading|columns, reading|direction,
  reading|format, reading|min_score, reading|organism, reading|physical, reading|titles, support]
pygpu_graph_match: [distinct, ignore_labels, induced, labels|labels, labels|source, labels|table, network, pattern|edges,
  pattern|file, pattern|source, pattern|table, reading|columns, reading|direction, reading|format, reading|min_score,
  reading|organism, reading|physical, reading|titles, result|kind, result|top]
pygpu_graph_motifs: [network, reading|columns, reading|direction, reading|format, reading|min_score, reading|organism,
  reading|physical, reading|titles, seed, shuffles, size]
pygpu_graph_paths: [network, reading|columns, reading|direction, reading|format, reading|min_score, reading|organism,
  reading|physical, reading|titles, routes, save_closeness, unweighted]
pygpu_graph_plexes: [k, min_size, network, reading|columns, reading|direction, reading|format, reading|min_score,
  reading|organism, reading|physical, reading|titles, result|gmt, result|kind, result|merge_overlaps, result|top]
pygpu_graph_quasi_cliques: [gamma, min_size, network, reading|columns, reading|direction, reading|format, reading|min_score,
  reading|organism, reading|physical, reading|titles, result|gmt, result|kind, result|merge_overlaps, result|top]
pygpu_map: [advanced|mark_duplicates, advanced|multi_mappers, advanced|phred, advanced|rrbs, advanced|rrbs_site,
  advanced|rrbs_sizes, bisulfite, cleaning|adapters|disable_adapter_trimming, cleaning|adapters|poly_g, cleaning|cutting|cut_front,
  cleaning|cutting|cut_mean_quality, cleaning|cutting|cut_right, cleaning|cutting|cut_tail, cleaning|cutting|cut_window_size,
  cleaning|cutting|trim_front1, cleaning|cutting|trim_front2, cleaning|cutting|trim_tail1, cleaning|cutting|trim_tail2,
  cleaning|filters|complexity_threshold, cleaning|filters|length_limit, cleaning|filters|length_required, cleaning|filters|n_base_limit,
  cleaning|filters|qualified_quality_phred, cleaning|filters|unqualified_percent_limit, cleaning|wanted, reads|first,
  reads|lanes, reads|layout, reads|pair, reads|second, reference|fasta, reference|genome, reference|source, sample_name]
pygpu_methylation: [advanced|exclude_flags, advanced|ignore, advanced|ignore_3prime, advanced|ignore_3prime_r2,
  advanced|ignore_r2, advanced|mate_overlaps, advanced|min_base_quality, advanced|min_mapq, advanced|min_opposite_depth,
  alignments, context, control_contig, cytosine_report, merge_cpg, methylkit, min_depth, reference|fasta, reference|genome,
  reference|source, sample_name]
pygpu_qc: [adapters|disable_adapter_trimming, adapters|poly_g, advanced|dedup, advanced|keep_unpaired, advanced|phred,
  cutting|cut_front, cutting|cut_mean_quality, cutting|cut_right, cutting|cut_tail, cutting|cut_window_size, cutting|trim_front1,
  cutting|trim_front2, cutting|trim_tail1, cutting|trim_tail2, filters|complexity_threshold, filters|length_limit,
  filters|length_required, filters|n_base_limit, filters|qualified_quality_phred, filters|unqualified_percent_limit,
  reads|first, reads|layout, reads|pair, reads|second, sample_name]
pygpu_report: []
pygpu_search: [columns, database, evalue, queries, scoring|alphabet, scoring|gap_extend, scoring|gap_open, scoring|match,
  scoring|matrix, scoring|mismatch, strand, top, view]
pygpu_snpmap: [flank_column, flanks, old_reference, plink, reference|fasta, reference|genome, reference|source,
  sample_name]
