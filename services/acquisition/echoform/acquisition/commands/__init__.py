"""What each `acquisition` command does."""
