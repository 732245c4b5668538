"""Grasshopper's Hops components."""
