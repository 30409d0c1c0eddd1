"""The gap and the nu-gap."""
