"""Triton kernels written for the corpus. Each module stands alone, since it is loaded from a copy."""
