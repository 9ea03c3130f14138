"""From the folders, charts, overlays and clusters that a user names to the objects in them."""
