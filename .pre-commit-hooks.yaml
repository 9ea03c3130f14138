- id: outpub-validate
  name: outpub validate
  description: Check outpub.yaml in every environment, with no network and no state.
  entry: outpub validate
  language: python
  files: (^|/)outpub\.ya?ml$
- id: outpub-check
  name: outpub check
  description: Find broken links from Terraform to workloads. Takes the arguments of outpub check as args.
  entry: outpub check
  language: python
  files: \.(ya?ml|json|tpl)$
  pass_filenames: false
