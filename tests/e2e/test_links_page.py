"""The page that `links --format html` writes, in a real browser."""

import json
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.deployers import application, kustomization, write
from tests.estate import DB, deployment, external_secret, parameter, plan_of, reading, state_of
from tests.lab.programs import need, run

pytestmark = pytest.mark.slow

ODD = "</script <img src=x onerror=alert(1) &amp;"
RESOURCES = {"aws_ssm_parameter.db": parameter("/acme/db"), "aws_ssm_parameter.idle": parameter("/acme/idle")}
SOUND = reading("/acme/db", "host") + deployment()
MANIFESTS = SOUND + reading("/acme/db", "gone", "shop/db") + reading(ODD, label="a/b")


def readers(number):
    one = reading("/acme/db", "host", "team/NAME")
    return "".join(one.replace("NAME", f"app{each}") for each in range(number))


@pytest.fixture(scope="module")
def browser():
    need("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield browser
        browser.close()


@pytest.fixture
def page(browser):
    """Fails the test if the page fetches anything, logs an error or breaks its own policy."""
    page, events = browser.new_page(offline=True), []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda each: events.append(str(each)))
    page.on("request", lambda each: each.is_navigation_request() or events.append(each.url))
    yield page
    page.close()
    assert events == []


@pytest.fixture
def show(outpub, page):
    """Opens the page of these manifests. Without flags, their writers are those of RESOURCES."""

    def show(manifests, *flags, code=0):
        outpub.write("rds.tfstate", state_of(RESOURCES))
        outpub.write("gitops/all.yaml", manifests)
        inputs = flags or ("rds.tfstate", "--readers", "gitops")
        html = outpub("links", *inputs, "--format", "html", code=code).stdout
        page.goto(outpub.write("../links.html", html).as_uri())

    return show


def rows(page):
    return page.get_by_role("listbox").get_by_role("option")


def tiles(page):
    return page.locator("#verdicts b")


def press(page, name):
    page.get_by_role("button", name=name).click()


def test_it_works_by_keyboard_and_keeps_names_as_text(show, page):
    show(MANIFESTS + deployment(label="a/<b>api", secret="b"))
    detail = page.locator("#detail")
    expect(page.get_by_role("heading", level=1)).to_have_text("1 link is broken.")
    expect(detail).to_contain_text("/acme/db has no field gone.")
    page.keyboard.press("/")
    page.keyboard.press("ArrowDown")
    expect(detail).to_contain_text(ODD)
    for key in ("Enter", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(detail.locator(".box .name")).to_have_text([ODD, "a/b", "a/<b>api"])
    assert page.locator("img, main b").count() == 0
    page.keyboard.press("Escape")
    expect(page.get_by_role("listbox")).to_be_focused()

    press(page, "Links")
    page.get_by_role("searchbox").fill("deployment BILLING/api")
    hops = ["aws_ssm_parameter.db", "/acme/db", "billing/db", "db, key VALUE", "Deployment billing/api"]
    expect(detail.locator(".hop")).to_contain_text(hops)


def test_the_address_keeps_the_link_and_the_filters_and_back_undoes_each_step(show, page):
    same = {"key": "/acme/db", "property": "host"}
    twice = external_secret({"data": [{"secretKey": key, "remoteRef": dict(same)} for key in "AB"]})
    show(twice + reading("/acme/db", "gone", "shop/db"))
    detail, search = page.locator("#detail"), page.get_by_role("searchbox")
    search.press_sequentially("billing")
    press(page, "written as it is read")
    first = detail.locator(".chain").text_content()
    rows(page).nth(1).click()
    second = detail.locator(".chain").text_content()
    assert first != second

    page.reload()
    expect(detail.locator(".chain")).to_have_text(second)
    expect(rows(page).nth(1)).to_have_attribute("aria-selected", "true")
    expect(search).to_have_value("billing")
    expect(page.locator("#verdicts [aria-pressed=true]")).to_contain_text("ok")
    page.go_back()
    expect(detail.locator(".chain")).to_have_text(first)
    page.go_back()
    expect(page.locator("#verdicts [aria-pressed=true]")).to_have_count(0)
    expect(search).to_have_value("billing")
    page.go_back()
    expect(search).to_have_value("")
    expect(rows(page)).to_have_count(3)

    page.goto(page.url + "#chosen=gone&view=constructor")
    expect(detail).to_contain_text("This page lacks what the address names.")


def test_a_break_that_the_plan_makes_comes_before_an_older_one(show, page, outpub):
    after = {"aws_ssm_parameter.db": parameter("/acme/db", DB.replace("password", "pass"))}
    outpub.write("../plan.json", plan_of(RESOURCES, after))
    manifests = MANIFESTS + reading("/acme/db", "password", "zoo/db")
    inputs = ("--tfplan", "../plan.json", "--readers", "gitops")
    show(manifests, *inputs)

    headline = page.get_by_role("heading", level=1).text_content()
    assert headline == outpub("check", *inputs, code=3).stdout.splitlines()[-1] == "The plan breaks 1 link."
    expect(rows(page)).to_contain_text(["zoo/db", "shop/db", "billing/db", ODD])
    marks = ["broken by the plan", "already broken", "value changes", "unwritten"]
    expect(rows(page)).to_contain_text(marks)
    expect(tiles(page)).to_have_text(["2", "0", "1", "1"])
    press(page, "Only what the plan touches")
    expect(rows(page).filter(has_text=ODD)).to_have_count(0)
    expect(rows(page).first).to_contain_text("zoo/db")


def test_against_a_base_it_marks_what_the_change_breaks(show, page, outpub):
    outpub.write("gitops/all.yaml", MANIFESTS)
    for command in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        run("git", "-c", "user.name=test", "-c", "user.email=test@example.test", *command)
    inputs = ("rds.tfstate", "--readers", "gitops", "--base", "HEAD")
    show(MANIFESTS + reading("/acme/db", "hots", "zoo/db"), *inputs)
    expect(page.get_by_role("heading", level=1)).to_have_text("The change breaks 1 link.")
    expect(rows(page)).to_contain_text(["broken by the change", "already broken"])
    press(page, "Only what the change touches")
    expect(rows(page)).to_have_text([re.compile("zoo/db")])


def test_the_tiles_follow_the_search_and_the_page_says_what_it_leaves_out(show, page):
    show(MANIFESTS + readers(3) + reading("/${stage}/db", "host", "vague/db"))
    search, detail = page.get_by_role("searchbox"), page.locator("#detail")
    expect(tiles(page)).to_have_text(["1", "1", "1", "4"])
    press(page, "cannot be told")
    expect(rows(page)).to_contain_text(["vague/db"])
    expect(detail.locator(".problem")).to_contain_text("variable")

    search.fill("team/")
    expect(tiles(page)).to_have_text(["0", "0", "0", "3"])
    expect(page.locator("#left-out")).to_contain_text("The filters hide 3 matching links.")
    press(page, "Clear the filters")
    expect(page.get_by_role("status")).to_have_text("3 of 7 links")

    search.fill("idle")
    expect(detail).to_contain_text("Entries that nobody reads (1)")
    detail.get_by_role("link", name="/acme/idle").click()
    expect(detail).to_contain_text("No known reader depends on it.")


def test_each_environment_has_its_own_links_and_one_that_fails_shows_its_error(show, page, outpub):
    config = {
        "version": 1,
        "environments": {"dev": {}, "prod": {}, "test": {}},
        "sources": {"rds": "${env}.tfstate"},
        "readers": ["gitops"],
    }
    outpub.write("outpub.yaml", json.dumps(config))
    outpub.write("dev.tfstate", state_of({"aws_ssm_parameter.db": parameter("/acme/db", '{"a": 1}')}))
    outpub.write("prod.tfstate", state_of(RESOURCES))
    show(SOUND, "--all-envs", code=1)
    expect(page.get_by_role("alert")).to_contain_text("test.tfstate")

    rows(page).filter(has_text="prod").click()
    page.reload()
    expect(page.locator("#detail .heading")).to_contain_text("prod")
    page.get_by_label("Environment").select_option("dev")
    page.reload()
    expect(tiles(page)).to_have_text(["1", "0", "0", "0"])
    expect(rows(page)).to_contain_text(["dev"])


def test_with_no_reader_it_says_why_and_lists_what_is_written(show, page):
    show("", code=1)
    expect(page.get_by_role("heading", level=1)).to_contain_text("1 error")
    expect(page.get_by_role("alert")).to_contain_text("no reader was found")
    expect(page.locator("#detail").get_by_role("link")).to_have_text(["/acme/db", "/acme/idle"])


def test_a_picture_shows_all_that_depends_on_a_resource_or_that_a_workload_needs(show, page):
    worker = deployment(label="billing/worker") + deployment(label="billing/worker", secret="by-hand")
    show(MANIFESTS + worker)
    columns, lines = page.locator(".column"), page.locator(".picture path")

    def names():
        return [column.locator(".name").all_text_contents() for column in columns.all()]

    press(page, "Terraform")
    expect(lines).to_have_count(5)
    assert names() == [
        ["aws_ssm_parameter.db"],
        ["/acme/db"],
        ["shop/db", "billing/db"],
        ["billing/api", "billing/worker"],
    ]
    expect(page.locator(".picture path.broken")).to_have_count(1)
    page.locator(".box", has_text="billing/api").focus()
    expect(page.locator(".box.dim .name")).to_have_text(["shop/db", "billing/worker"])

    page.locator(".box", has_text="billing/worker").press("Enter")
    page.reload()
    expect(lines).to_have_count(4)
    assert names()[2:] == [["billing/by-hand", "billing/db"], ["billing/worker"]]
    expect(page.locator(".box.absent .name")).to_have_text(["billing/by-hand"])
    page.get_by_role("searchbox").fill("worker")
    expect(rows(page)).to_have_count(1)


def test_a_secret_and_its_version_each_show_every_reader_of_their_entry(show, page, outpub):
    arn = "arn:aws:secretsmanager:eu-west-1:111111111111:secret:acme/db-AbCdEf"
    resources = {
        "aws_secretsmanager_secret.db": {"name": "acme/db", "arn": arn, "id": arn},
        "aws_secretsmanager_secret_version.db": {"secret_id": arn, "arn": arn, "secret_string": DB},
    }
    outpub.write("both.tfstate", state_of(resources))
    manifests = reading("acme/db", "host") + reading("acme/db", label="shop/db")
    show(manifests, "both.tfstate", "--readers", "gitops")
    press(page, "Terraform")
    expect(rows(page)).to_contain_text(["secret_version.db", "secret.db"])
    for row in rows(page).all():
        row.click()
        expect(page.locator(".column").last.locator(".name")).to_have_text(["billing/db", "shop/db"])


@pytest.mark.parametrize(
    ("root", "deployer"),
    [
        (application("billing", {"path": "apps"}), "Application argocd/billing"),
        (kustomization("billing", "./apps"), "Kustomization flux-system/billing"),
    ],
    ids=["argocd", "flux"],
)
def test_it_shows_what_deploys_each_reader(show, page, outpub, root, deployer):
    need("kustomize")
    write(outpub, {"apps/all.yaml": SOUND})
    show(root, "rds.tfstate", "--readers", ".")
    expect(page.locator(".hop", has_text="ExternalSecret")).to_contain_text(f"Deployed by {deployer}")
    page.get_by_role("link", name=deployer).click()
    expect(page.locator(".box", has_text="ExternalSecret")).to_contain_text(f"{deployer.split()[0]} billing")


def test_in_a_narrow_window_choosing_a_row_brings_its_chain_into_sight(show, page):
    page.set_viewport_size({"width": 360, "height": 640})
    show(MANIFESTS + readers(25))
    rows(page).nth(2).click()
    expect(page.locator(".hop").nth(2)).to_be_in_viewport()
    expect(page.locator(".others h3")).to_have_text("Other links of this entry (26)")
    expect(page.locator(".other")).to_have_count(26)
    page.get_by_role("link", name="aws_ssm_parameter.db").click()
    expect(page.locator(".box.subject")).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.locator(".box", has_text="billing/api").click()
    expect(page.locator(".box.subject", has_text="billing/api")).to_be_in_viewport()


def test_ten_thousand_links_put_only_a_screenful_on_the_page(show, page):
    data = [
        {"secretKey": f"K{each}", "remoteRef": {"key": "/acme/db", "property": "host"}} for each in range(100)
    ]
    one = {"apiVersion": "external-secrets.io/v1", "kind": "ExternalSecret", "spec": {"data": data}}
    objects = (one | {"metadata": {"name": f"app{each}", "namespace": "team"}} for each in range(100))
    show("\n---\n".join(map(json.dumps, objects)))
    expect(page.get_by_role("status")).to_have_text("10,000 of 10,000 links")
    page.get_by_role("listbox").press("End")
    expect(page.locator(".chain")).to_contain_text("app99, key K99")
    expect(rows(page).last).to_have_attribute("aria-selected", "true")
    assert page.locator("body *").count() < 1500
    press(page, "Show 500 of the other 9,969")
    expect(page.locator(".other")).to_have_count(530)

    page.get_by_role("searchbox").fill("app1")
    expect(rows(page).first).to_have_attribute("aria-posinset", "1")
    assert page.get_by_role("listbox").evaluate("list => list.scrollTop") == 0
    press(page, "Terraform")
    expect(page.locator(".column h3").last).to_contain_text("(40 of 100)")
    press(page, "Show 60 more")
    expect(page.locator(".column").last.locator(".box")).to_have_count(100)
