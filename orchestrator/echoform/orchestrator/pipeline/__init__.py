"""From a pipeline file to its checked variants."""
