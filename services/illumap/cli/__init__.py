"""The `illumap` command: the only place that puts services together."""
