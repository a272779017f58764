"""One function a figure. Each returns a chart: its numbers, its reading guide, and how to draw it."""
