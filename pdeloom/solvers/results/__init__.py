"""What a solve leaves: the solution, its report, and their files."""
