"""A detector as one ONNX graph: an image of any size in, boxes in its pixels out."""
