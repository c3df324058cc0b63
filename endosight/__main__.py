"""`python -m endosight`."""

from endosight.cli.app import main

main()
