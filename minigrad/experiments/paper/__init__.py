"""Rerunning the tables of Eisenach, Wang and Liu. docs/reports/fourier-paper.md has our results."""
