# Give your account with `planemo shed_update --owner NAME`.
name: pygpu
description: GPU genomics, with the same results on the CPU
long_description: |
  Read QC, mapping, read depth, bisulfite methylation, SNP placement, exact alignment, consensus and graph mining.
  There is no conda package: the job configuration names pygpu's container.
categories: [Next Gen Mappers, Sequence Analysis, Epigenetics, Systems Biology]
type: unrestricted
