"""`python -m hybridsdk` is the `hybridsdk` command."""

from hybridsdk.cli import main

if __name__ == "__main__":
    main()
