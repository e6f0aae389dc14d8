"""The starter model, which scores posts for harm without any labels from the user."""
