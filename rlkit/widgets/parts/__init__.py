"""What widgets are built from. Start with `panel`: every widget is a `Panel`."""
