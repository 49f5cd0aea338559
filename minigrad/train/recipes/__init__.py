"""Recipes: a run's settings, and the model, optimiser and schedule that they describe."""
