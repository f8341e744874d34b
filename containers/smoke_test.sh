# shellcheck shell=bash
# What bin/build_images.py runs in each image. It needs no GPU.
set -euxo pipefail
ps -o pid
multiqc --version

# The CPU's kernels are in the image, so none is compiled.
pygpu example data
pygpu map data/reference.fa data/paired_L001_R[12].fastq.gz -o sample.bam --qc --verbose 2>&1 | tee map.log
pygpu depth data/reference.fa sample.bam -o sample --verbose 2>&1 | tee depth.log
test -s sample.bam.bai && test -s sample.cnr || exit 1
! grep -E 'compiling|GPU packages do not load' map.log depth.log || exit 1

# So are those of the common cards.
python -I -m pygpu.precompile | grep '^compiled 0 kernels for cuda.*sm_75.*sm_80.*sm_90'

# Both compilers for the GPU find their libraries and headers.
CUPY_CACHE_DIR=. python - <<'PYTHON'
from pygpu.runtime.compiler.cuda import assemble  # before numba.cuda, as pygpu imports them
from cupy._core.core import assemble_cupy_compiler_options
from cupy.cuda.compiler import _NVRTCProgram
from numba import cuda, int64

def store(cells):
    cells[cuda.grid(1)] = 1

assert assemble(cuda.compile_ptx(store, (int64[:],), cc=(9, 0))[0], (9, 0)).binary
source = '#include <cuda_fp16.h>\n#include <cupy/carray.cuh>\nextern "C" __global__ void nothing() {}'
assert _NVRTCProgram(source).compile(assemble_cupy_compiler_options(("-arch=compute_90", "-default-device")))[0]
PYTHON
