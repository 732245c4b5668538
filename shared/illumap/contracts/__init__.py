"""Request and reply models. Every default and limit of the API is declared here, once."""
