"""The frozen types and the errors that every other folder shares. Start at `values` and `entries`."""
