"""Lets MLproject run this checkout's code as `python src`, whatever is installed."""

from offdomain.cli import main

main()
