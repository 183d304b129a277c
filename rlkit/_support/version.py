"""The package's version, which the build reads from here."""

VERSION = "0.3.0"
