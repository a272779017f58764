"""Thin commands and the terminal display."""
