"""The search loop: flows of passes that produce candidate networks, and the recombination of their best regions."""
