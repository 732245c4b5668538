"""Wind studies on a site: its ground, its designs, and what comes of them."""
