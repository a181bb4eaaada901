"""Neural solvers: networks on jets, the methods that use them, and the training loop."""
