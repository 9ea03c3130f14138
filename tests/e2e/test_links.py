"""`links` as a tree, and as a page in a real browser."""

import shutil
from textwrap import dedent

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.estate import check, deployment, parameter, reading
from tests.lab.programs import need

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


@pytest.fixture
def page():
    need("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield browser.new_page(offline=True)
        browser.close()


@pytest.mark.slow
def test_the_page_works_by_keyboard_on_a_narrow_window_and_keeps_names_as_text(outpub, page):
    many = "".join(reading("/acme/db", "host", f"team/app{number}") for number in range(450))
    check(outpub, RESOURCES, MANIFESTS + many)
    file, events = outpub.write("links.html", outpub(*LINKS, "--format", "html").stdout), []
    for event in ("request", "console", "pageerror", "dialog"):
        page.on(event, lambda _, event=event: events.append(event))
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(file.as_uri())
    detail = page.locator("#detail")

    expect(page.get_by_role("heading", level=1)).to_have_text("1 link is broken.")
    expect(detail).to_contain_text("/acme/db has no field gone.")
    page.keyboard.press("/")
    page.keyboard.press("ArrowDown")
    expect(detail).to_contain_text(ODD)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360

    page.get_by_role("listbox").press("End")
    expect(detail).to_contain_text("team/app449")
    page.get_by_role("searchbox").fill("deployment API")
    hops = ["aws_ssm_parameter.db", "/acme/db", "billing/db", "db, key VALUE", "Deployment billing/api"]
    expect(detail.locator(".hop")).to_contain_text(hops)
    page.get_by_role("searchbox").fill("")
    page.get_by_role("button", name="unwritten").press("Enter")
    expect(page.get_by_role("status")).to_have_text("1 of 453 links")
    assert events == ["request"] and page.locator("img, #list b").count() == 0
