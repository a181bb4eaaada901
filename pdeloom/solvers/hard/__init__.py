"""Hard constraints on any geometry, through extra fields (Liu et al. 2022)."""
