"""The papers' recipe: large networks, penalties, Adam and then L-BFGS."""
