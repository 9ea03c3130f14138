"""A store in one JSON file, for trying outpub. Start at `rules`; `client` reads and writes the file."""
