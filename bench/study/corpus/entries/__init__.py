"""One module for each kernel: its reference, its inputs and its bugs."""
