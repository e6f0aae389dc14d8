"""Training the starter model from labelled corpora."""
