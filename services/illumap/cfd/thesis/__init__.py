"""The `thesis` preset: a mask in the channel of Hagg (2021)."""
