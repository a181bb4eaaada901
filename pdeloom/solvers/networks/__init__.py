"""Networks that map points to jets."""
