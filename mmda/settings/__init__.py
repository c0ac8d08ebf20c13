"""Configs as data: merging, references, checks and text."""
