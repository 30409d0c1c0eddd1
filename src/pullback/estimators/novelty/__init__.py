"""Alarms from normal cases alone."""
