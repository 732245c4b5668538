"""The SQL store that the services share."""
