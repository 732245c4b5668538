"""One module a format, each with `read(data, options) -> Drawing`. They run in a process of their own."""
