description: The cluster of EMBL Heidelberg
source: nf-core/configs at 6799ce1, conf/embl_hd.config of 2026-04-30. Never run at the site.
engine: apptainer
cpu_queue: htc-el8
gpu_queue: gpu-el8
gpu_request: gres # the source does not say
cpu_limits: {memory: 255 GB, time: 14 d}
queue_size: 200
submit_rate: 10/1sec
poll_interval: 10 sec
