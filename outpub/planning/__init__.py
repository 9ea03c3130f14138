"""From references to entries, changes and guards, with no I/O.

Read `consumers`, `entries`, `changes` and `guards`, in that order.
"""
