"""What kernels may call: bit operations, atomics, warp operations and SIMD."""
