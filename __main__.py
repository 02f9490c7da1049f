"""`python -m graphparity` is the `graphparity` command."""

from .harness.cli import main

if __name__ == "__main__":
    main()
