"""What the user reads: cards, with their tables, diagrams and charts."""
