description: The cluster of Human Technopole, in Italy
source: nf-core/configs at 6799ce1, conf/humantechnopole.config of 2026-01-28. Never run at the site.
engine: singularity
before_script: module load singularity
cpu_queue: cpuq
gpu_queue: gpuq
cpu_limits: {cpus: 32, memory: 550 GB, time: 30 d}
gpu_limits: {cpus: 36, memory: 550 GB, time: 30 d}
queue_size: 500
submit_rate: 20/1sec
poll_interval: 5 sec
