"""Tables of values: finding their layout, and parsing them quickly."""
