"""A seeded mutation fuzzer for everything that Halsted parses."""
