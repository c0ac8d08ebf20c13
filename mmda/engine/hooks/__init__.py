"""Our hooks, and which of MMEngine's and MMDetection's cannot work."""
