"""Several detectors, each with classes of its own, as one that has the user's."""
