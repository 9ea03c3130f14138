// What the report says of the run as a whole: above the list, and below it.

const message = (text) => element("span", "message", text);

function writtenEntry({ env, store, entry, writers }) {
  const node = items.get(idOf("entry", [env, store, entry]));
  const title = node ? nodeAnchor(node) : name(entry);
  return element("div", "written", title, soft(dotted(env, store, writers.join("; "))));
}

function addNote(title, listed, itemOf, isOpen) {
  if (!listed.length) return;
  const summary = element("summary", "", `${title} (${figure(listed.length)})`);
  byId("notes").append(Object.assign(element("details", "", summary, longList(listed, itemOf)), { open: isOpen }));
}

function addHeadline() {
  byId("headline").textContent = report.headline;
  document.title = `outpub links: ${report.headline}`;
  const nodes = [...items.values()];
  const sizes = Object.entries(VIEWS).map(([role, { noun = ["link"] }]) => {
    const number = nodes.filter((item) => item.role === role).length;
    return number && counted(number, ...noun);
  });
  const { environments } = report;
  const where = environments.length > 1 ? counted(environments.length, "environment") : environments[0];
  byId("scope").textContent = dotted(...sizes, where);
}

function addNotes() {
  if (report.errors.length) {
    const title = element("b", "", `${counted(report.errors.length, "error")}, so this page may be incomplete`);
    fill(byId("errors"), title, longList(report.errors, message)).hidden = false;
  }
  addNote("Could not be read", report.unreadable, message, true);
  addNote("Warnings", report.warnings, message, true);
  addNote("Entries with two writers", report.entries_with_two_writers, writtenEntry, true);
  addNote(report.title_without_reader, report.entries_without_reader, writtenEntry, false);
  addNote("In other repositories, and not read", report.not_fetched, message, false);
}
