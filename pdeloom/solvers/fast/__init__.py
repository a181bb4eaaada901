"""The default recipe: Gauss-Newton steps on small networks, until the error estimate is met."""
