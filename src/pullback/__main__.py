"""`python -m pullback` is the `pullback` command."""

from pullback.cli.app import main

main()
