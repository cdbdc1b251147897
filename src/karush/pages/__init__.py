"""Self-contained HTML: the reports, and what a notebook shows."""
