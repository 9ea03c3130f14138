"""`links` as a tree."""

from textwrap import dedent

from tests.estate import check, deployment, parameter, reading

ODD = "</script <img src=x onerror=alert(1) &amp;"
RESOURCES = {"aws_ssm_parameter.db": parameter("/acme/db"), "aws_ssm_parameter.idle": parameter("/acme/idle")}
MANIFESTS = (
    reading("/acme/db", "host")
    + deployment()
    + reading("/acme/db", "gone", "shop/db")
    + reading(ODD, label="a/<b>b</b>")
)
LINKS = ("links", "rds.tfstate", "--readers", "gitops")


def test_the_tree_leads_from_the_writer_to_the_workload(outpub):
    check(outpub, RESOURCES, MANIFESTS)
    assert outpub(*LINKS, "--match", "BILLING/api").stdout == dedent("""\
        aws_ssm_parameter.db in rds.tfstate
        └─ /acme/db#host  (ssm)
           └─ ExternalSecret billing/db, key VALUE  (gitops/all.yaml:14)
              └─ Deployment billing/api

        Links: 1 ok.
        """)
    assert len(outpub(*LINKS, "--format", "json", "--match", "acme/db").json["links"]) == 2
