"""The adapter, and the parts that a method is made of."""
