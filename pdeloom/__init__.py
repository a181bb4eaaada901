"""Solve PDEs with neural networks, and know how right the answer is."""
