"""Takes the README's picture of the links page, with Chromium."""

import shutil
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

ROOT = Path(__file__).resolve().parents[1]

command = [str(Path(sys.executable).with_name("outpub")), "links", "--tfplan", "rename-password.json"]
command += ["--readers", "gitops", "--format", "html"]
html = subprocess.run(
    command, cwd=ROOT / "examples/existing-estate", capture_output=True, text=True, check=True
).stdout
with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": 1400, "height": 760}, offline=True)
    page.set_content(html)
    page.get_by_role("button", name="Terraform").click()
    page.wait_for_selector(".picture path", state="attached")
    page.screenshot(path=ROOT / "docs/links.png", full_page=True)
