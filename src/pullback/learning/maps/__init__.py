"""Families of maps of the stable models into themselves."""
