"""Forward selection around a support vector machine."""
