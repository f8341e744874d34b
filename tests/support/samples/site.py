"""What `sinfo` prints on a cluster with partitions of every awkward kind."""

SINFO = """\
PARTITION|AVAIL|TIMELIMIT|NODES|CPUS|MEMORY|GRES
debug*|up|30:00|2|32|128000|(null)
batch|up|3-00:00:00|100|64|256000|(null)
batch|up|3-00:00:00|4|48|1024000|(null)
batch|up|3-00:00:00|2|8|2048000|(null)
old|down|infinite|500|16|64000|(null)
empty|up|infinite|0|0|0|(null)
gpu_test|up|1:00:00|40|32|192000|gpu:t4:4(S:0-1)
accel|up|1-12:00:00|6|48|512000|gpu:a100:4(S:0,1),shard:a100:16
accel|up|1-12:00:00|2|96|768000|tmp:100G,gpu:h100:2,gpu:1g.10gb:7
"""
