"""Plan, apply, render and destroy. Start at `runs`, which calls `desired`, `plan` and `apply` in turn."""
