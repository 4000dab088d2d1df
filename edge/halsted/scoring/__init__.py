"""From a Trial and a model bundle to a result."""
