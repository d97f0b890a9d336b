"""What to buy: which students to ask, and how often."""
