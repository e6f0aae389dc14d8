"""What every flow does around its tasks: checking the request, and publishing the results."""
