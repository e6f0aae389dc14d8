"""What the review app computes while someone waits: ranking, search and when to stop."""
