"""Limits far above real use. Past one, a problem is refused before it can exhaust the machine."""

MAX_LENGTH = 20_000  # characters in an expression
MAX_DEPTH = 100  # levels of nesting, with parameters written out
MAX_SIZE = 1_000_000  # operations in an expression, with parameters and derivatives written out
MAX_OPERAND = 10_000  # operations in a test, or in what is differentiated and so grows manyfold
MAX_EXPONENT = 10_000
MAX_ORDER = 12  # of a derivative
MAX_AXES = 2_000
