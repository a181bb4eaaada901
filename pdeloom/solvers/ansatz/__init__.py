"""What a field is before any training: its lift, its multiplier and its level."""
