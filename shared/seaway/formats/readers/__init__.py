"""One reader for each format, and what they share: blocks, headers, cells and the inference of types."""
