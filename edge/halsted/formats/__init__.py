"""Other programs' files, read into a Trial."""
