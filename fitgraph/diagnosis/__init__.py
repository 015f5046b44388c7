"""What is wrong and what to try next, from experiments on development rows. It changes no choice."""
