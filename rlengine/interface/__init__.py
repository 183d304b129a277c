"""Reading what people write (environments, spaces, tables, masks, functions), and copying it."""
