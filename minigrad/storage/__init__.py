"""The files that minigrad writes: whose they are, their formats, and how older ones are upgraded."""
