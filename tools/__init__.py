"""Commands for working on the course. The Makefile runs them."""
