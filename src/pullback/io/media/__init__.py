"""Images, stacks and video."""
