"""One model of who writes and who reads, for `check`, `links`, the prune, `destroy` and the provider.

`rendering` and `deployers` find the objects, and `kinds` turn each object or resource into `facts`.
A `graph` indexes the facts of one environment. `judge` and `diff` are pure functions of graphs.
"""
