"""The views. Each scores accounts from one kind of evidence, and is declared in one file."""
