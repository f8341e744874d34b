description: BinAC 2, in Germany
source: nf-core/configs at 6799ce1, conf/binac2.config of 2026-03-05. Never run at the site.
engine: apptainer
cpu_queue: compute
gpu_queue: gpu
gpu_request: gres # the source does not say
cpu_limits: {cpus: 128, memory: 2000 GB, time: 336 h}
gpu_limits: {cpus: 128, memory: 2000 GB, time: 336 h}
queue_size: 200
submit_rate: 50/2min
poll_interval: 10 sec
