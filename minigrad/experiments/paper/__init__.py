"""Rerunning the tables of Eisenach, Wang and Liu. docs/reproduction.md has the method and the results."""
