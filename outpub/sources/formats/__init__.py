"""From bytes to outputs, for each format that Terraform and its relatives write. Start at `parse`."""
