"""`python -m ladderlab` is `cw`."""

from ladderlab.cli.main import main

if __name__ == "__main__":
    main()
