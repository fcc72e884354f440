"""`python -m precompact_console` is the `precompact` command."""

from precompact_console.cli import main

main(prog_name="precompact")
