"""Speed, memory and accuracy targets. Run with `make bench`."""
