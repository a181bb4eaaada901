"""The 3D paper's recipe: large networks, penalties, Adam and then L-BFGS."""
