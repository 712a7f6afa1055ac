"""From a frame to its grid of features."""
