"""The one-to-one map that the classifier learns from labels."""
