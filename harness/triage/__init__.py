"""From failures to findings: one for each cause, with what it needs."""
