"""What the fast recipe takes from a problem's geometry and form, with no help from the user."""
