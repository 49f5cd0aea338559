"""What turns a misuse into a clear error. None of it is mathematics, so a first reading can skip it."""
