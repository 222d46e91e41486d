"""A PyTorch function, as the graph that the judge takes. Only this package imports PyTorch."""
