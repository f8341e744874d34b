"""Start and drive real Nextflow, SLURM, container engines and Galaxy."""
