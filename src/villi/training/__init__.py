"""From a data set to a model and its held-out figures, or to a data set of patches."""
