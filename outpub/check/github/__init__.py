"""What the GitHub Action does around a check: it fetches the base, marks lines, and keeps a comment."""
