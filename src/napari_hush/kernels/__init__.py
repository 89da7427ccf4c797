"""How fast loops are compiled, and the pieces that several methods build them from."""
