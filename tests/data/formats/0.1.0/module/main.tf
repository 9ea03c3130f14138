module "publish" {
  source = "./module"

  to = ["file://store.json?scope=prod/eks", "file://bundle.json?scope=prod/eks&layout=bundle"]
  values = {
    role_arn = "arn:aws:iam::111122223333:role/karpenter"
    token    = sensitive("not-a-real-token")
    limits   = { nodes = 12345678901234567890, zones = ["a", "é"] }
  }
  plain           = ["role_arn"]
  external_secret = { folder = "gitops", name = "apps/eks" }
}
