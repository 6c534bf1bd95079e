"""`python -m mixfield` is the `mixfield` command."""

from mixfield.cli.main import main

if __name__ == "__main__":
    main()
