"""All that knows the insides of numba and LLVM. Kernels elsewhere are plain loops."""
