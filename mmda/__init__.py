"""Unsupervised domain-adaptive object detection for MMDetection.

Importing this package loads nothing heavy. Configs import `mmda.components` to register the parts.
"""

__version__ = "0.1.0"
