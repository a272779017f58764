"""Transforms that are fitted on training samples and then frozen."""
