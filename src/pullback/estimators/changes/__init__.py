"""Where the dynamics of a recording change."""
