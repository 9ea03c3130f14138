"""Who reads which store entry. Start at `out_folders`."""
