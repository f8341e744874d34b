description: wICE, at the VSC in Belgium
source: nf-core/configs at 6799ce1, conf/vsc_kul_uhasselt.config of 2026-08-18. Never run at the site.
engine: singularity
cpu_queue: batch,batch_sapphirerapids,batch_icelake
gpu_queue: gpu_a100,gpu # or gpu_h100
account_required: true
options: --clusters=wice
cpu_limits: {cpus: 72, memory: 238 GB, time: 72 h}
gpu_limits: {cpus: 64, memory: 238 GB, time: 72 h}
queue_size: 50
submit_rate: 50/1min
