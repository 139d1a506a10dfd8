"""Hidden Markov and semi-Markov models."""
