"""The text of each kind of generated consumer, with no I/O. Start at `catalog`."""
