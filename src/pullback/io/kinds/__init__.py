"""Recordings, shapes or models? All guessing of the kind of data is done here."""
