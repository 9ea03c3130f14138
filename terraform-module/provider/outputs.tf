output "names" {
  description = "Each key's entry. In a bundle it is BUNDLE#FIELD."
  value       = outpub_entries.this.names
}

output "revision" {
  description = "Rises with each apply that changes the entries."
  value       = outpub_entries.this.revision
}
