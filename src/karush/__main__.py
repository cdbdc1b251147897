"""`python -m karush` is the `karush` command."""

from karush.cli import main

if __name__ == "__main__":
    main()
