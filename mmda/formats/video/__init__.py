"""Videos: their frames in order or by number, and a sample of them. PyAV is imported when the first is opened."""
