"""What a study has found, in each form in which it is read."""
