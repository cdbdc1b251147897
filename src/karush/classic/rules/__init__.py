"""Frequent item sets and association rules."""
