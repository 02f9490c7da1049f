"""What `pytest --parity` loads."""
