"""Takes the README's picture of the links page, with Chromium."""

import shutil
import subprocess
from pathlib import Path

from playwright.sync_api import sync_playwright

ROOT = Path(__file__).resolve().parents[1]

# The demo leaves the page for the change that the README shows.
subprocess.run([ROOT / "scripts/demo.sh"], stdout=subprocess.DEVNULL, check=True)
html = (ROOT / ".demo/links.html").read_text(encoding="utf-8")
with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": 1400, "height": 760}, offline=True)
    page.set_content(html)
    page.get_by_role("button", name="Terraform").click()
    page.wait_for_selector(".picture path", state="attached")
    page.screenshot(path=ROOT / "docs/links.png", full_page=True)
