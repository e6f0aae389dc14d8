"""From the views' scores to each account's risk, flag and evidence."""
