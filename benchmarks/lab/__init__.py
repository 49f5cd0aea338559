"""The experiments behind docs/stability.md."""
