"""Run folders: training a recipe into one, resuming it, and loading what it holds."""
