"""Random walks on lattices and resistor networks."""
