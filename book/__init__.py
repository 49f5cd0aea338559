"""The book: the course and the manual as a static site."""
