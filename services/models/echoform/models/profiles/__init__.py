"""Networks for range profiles."""
