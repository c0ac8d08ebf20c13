"""A detector as files for other programs: one ONNX graph, or the files of its home library."""
