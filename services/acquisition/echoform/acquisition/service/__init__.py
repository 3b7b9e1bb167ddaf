"""The HTTP service, its page, and its client."""

DEFAULT_PORT = 8362
