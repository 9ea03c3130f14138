- id: outpub-validate
  name: outpub validate
  description: Check outpub.yaml in every environment, with no network and no state.
  entry: outpub validate
  language: python
  files: (^|/)outpub\.ya?ml$
- id: outpub-check
  name: outpub check
  description: Stop a commit that breaks a link. Charts and overlays need helm and kustomize on PATH.
  entry: outpub check
  args: [--base, HEAD] # args of your own take their place
  language: python
  files: \.(ya?ml|json|tpl|tf|tofu|tfvars|tftpl|hcl)$
  always_run: true # pre-commit passes over a commit that only deletes files
  pass_filenames: false
