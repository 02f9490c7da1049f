"""The engine behind the command line, pytest and soak jobs."""
