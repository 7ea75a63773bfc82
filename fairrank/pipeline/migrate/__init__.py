"""Brings a lake of an earlier format up to date."""
