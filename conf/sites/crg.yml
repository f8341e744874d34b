description: The cluster of the Centre for Genomic Regulation, in Spain
source: >-
  nf-core/configs at 6799ce1, conf/crg.config of 2026-01-14 and conf/pipeline/proteinfold/crg.config of 2026-05-15.
  Never run at the site.
engine: apptainer
cpu_queue: genoa64
gpu_queue: gpu
gpu_type: 1g.10gb # a slice of a card, with 10 GB
poll_interval: 30 sec
