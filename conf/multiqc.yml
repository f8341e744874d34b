report_comment: pygpu wrote all of these figures, in the formats of fastp, samtools, Picard, mosdepth and Bismark.
show_analysis_paths: false

module_order:
  - fastp: { name: Reads }
  - samtools: { name: Mapping }
  - picard: { name: Duplicates }
  - mosdepth: { name: Depth }
  - bismark: { name: Methylation }

# MultiQC's own lists would make one sample of two such as x_val_1 and x_val_2.
fn_clean_exts:
  - { type: regex, pattern: '\.(bam|cram|flagstat|mosdepth\.[a-z.]+\.txt)$' }
  - { type: regex, pattern: '_bismark(_[PS]E_report|_splitting_report|\.M-bias)\.txt$' }
fn_clean_trim: []
