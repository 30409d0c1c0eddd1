"""From pictures to masks."""
