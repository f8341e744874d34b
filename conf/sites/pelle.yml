description: Pelle, at UPPMAX in Sweden
source: nf-core/configs at 6799ce1, conf/uppmax/pelle.config of 2026-08-13. Never run at the site.
engine: singularity
gpu_queue: gpu
gpu_type: l40s # or h100
gpu_request: gpus
account_required: true
# Larger jobs need the partition `fat`.
cpu_limits: {cpus: 96, memory: 768 GB, time: 10 d}
gpu_limits: {time: 10 d}
