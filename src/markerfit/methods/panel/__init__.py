"""Small panels: models that need only a few genes, normalisation included."""
