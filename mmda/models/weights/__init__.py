"""Reading weights and whole detectors, ours and other libraries', without running any of a file's code."""
