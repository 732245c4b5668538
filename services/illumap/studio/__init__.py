"""The front door: the page, Hops and UM-Bridge, all clients of the four services."""
