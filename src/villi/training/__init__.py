"""From a data set to a model: how it is to scan, what it learns, and how well it does on held-out patients."""
