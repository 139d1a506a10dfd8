"""Tables with labelled edges: counts, matrices, vectors, rewards, networks and grids."""
