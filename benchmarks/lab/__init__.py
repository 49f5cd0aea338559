"""The experiments behind docs/reports/stability.md."""
