"""The HTTP service, its page, and its client."""
