"""Optimizers. They see weights, residuals and a Jacobian, and nothing of the problem."""
