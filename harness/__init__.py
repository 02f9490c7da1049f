"""The driver: it runs cases on backends, judges them, shrinks what diverged and reports it."""
