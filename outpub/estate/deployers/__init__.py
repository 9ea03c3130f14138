"""Those who deploy a folder or a chart: Argo CD, Flux and Terraform.

A deployer is one file, and one row in `registry`.
"""
