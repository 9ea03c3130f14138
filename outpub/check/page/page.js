"use strict";

const report = JSON.parse(document.getElementById("data").textContent);
const MEANINGS = {
  broken: "certain to fail",
  unknown: "cannot be told",
  unwritten: "no known writer",
  ok: "written as it is read",
};
// Rows are added this many at a time, which keeps thousands of links quick.
const PAGE = 200;
const MOST_OTHERS = 20;

const byId = (id) => document.getElementById(id);
const view = { verdicts: new Set(), links: [], chosen: null };

// Strings become text nodes, so no name is ever read as HTML.
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children.filter(Boolean));
  return made;
}

const name = (text) => text && element("span", "name", text);
const soft = (text) => text && element("span", "soft", text);
const joined = (separator, ...parts) => parts.filter(Boolean).join(separator);
const badge = (link) => element("span", `badge ${link.verdict}`, link.ignored ? "broken, ignored" : link.verdict);
const titleOf = (link) =>
  link.entry ? joined("#", link.entry, link.field) : joined("#", link.secret || link.reader, link.key);

for (const link of report.links) {
  const hops = [link.env, link.source, link.writer, titleOf(link), link.kind, link.reader, link.location];
  link.text = joined("\n", ...hops, link.secret, link.key, ...link.workloads).toLowerCase();
}

function filter() {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const [store, env] = [byId("store").value, byId("env").value];
  view.links = report.links.filter(
    (link) =>
      (!view.verdicts.size || view.verdicts.has(link.verdict)) &&
      (!store || link.store === store) &&
      (!env || link.env === env) &&
      words.every((word) => link.text.includes(word)),
  );
  byId("count").textContent = `${view.links.length} of ${report.links.length} links`;
  byId("list").replaceChildren();
  addRows();
  choose(view.links[0]);
}

function addRows() {
  const list = byId("list");
  for (const link of view.links.slice(list.children.length, list.children.length + PAGE)) {
    const readers = joined(" \u2192 ", link.reader, link.workloads.join(", "));
    const row = element("li", "", name(titleOf(link)), badge(link), soft(joined(": ", link.env, readers)));
    row.id = `link-${list.children.length}`;
    row.setAttribute("role", "option");
    row.setAttribute("aria-selected", "false");
    row.addEventListener("click", () => choose(link));
    list.append(row);
  }
  byId("more").hidden = list.children.length === view.links.length;
}

function choose(link) {
  const list = byId("list");
  const index = view.links.indexOf(link);
  while (index >= list.children.length) addRows();
  list.querySelector('[aria-selected="true"]')?.setAttribute("aria-selected", "false");
  list.children[index]?.setAttribute("aria-selected", "true");
  list.setAttribute("aria-activedescendant", list.children[index]?.id ?? "");
  view.chosen = link;
  byId("detail").replaceChildren(...(link ? detailOf(link) : [soft("No link matches.")]).filter(Boolean));
}

function hop(label, className, ...lines) {
  return element("li", `hop ${className}`, soft(label), element("div", "", ...lines));
}

function chainOf(link) {
  const cut = link.verdict === "broken" ? "cut" : "";
  const isReaderCut = link.entry || link.writer;
  const entry = [name(link.entry), soft(joined(", ", link.store, link.field && `field ${link.field}`))];
  return element(
    "ol",
    "chain",
    link.writer
      ? hop("Terraform", "", name(link.writer), soft(link.source))
      : hop("Terraform", "absent", soft("No known writer")),
    link.entry && hop("Store entry", "", ...entry),
    hop("Reader", isReaderCut ? cut : "", name(`${link.kind} ${link.reader}`), soft(link.location)),
    (link.secret || link.key) &&
      hop(link.secret ? "Secret" : "Key", isReaderCut ? "" : cut, name(joined(", key ", link.secret, link.key))),
    link.workloads.length
      ? hop("Workloads", "", ...link.workloads.map(name))
      : link.secret && hop("Workloads", "absent", soft("None found")),
  );
}

function detailOf(link) {
  const problem = link.problem?.replace(/^(the|its|it|no) /, (word) => word[0].toUpperCase() + word.slice(1));
  const said = [problem, link.remedy, link.value_changes && !problem && "The plan changes this entry's value."].filter(Boolean);
  const isOther = (other) =>
    other !== link && other.entry === link.entry && other.env === link.env && other.store === link.store;
  const others = link.entry ? report.links.filter(isOther) : [];
  return [
    element("h2", "", name(titleOf(link)), badge(link)),
    said.length && element("p", `problem ${link.verdict}`, ...said.map((text) => element("span", "", text))),
    chainOf(link),
    others.length && element("h3", "", `Other links of this entry (${others.length})`),
    ...others.slice(0, MOST_OTHERS).map(buttonFor),
  ];
}

function buttonFor(link) {
  const button = element("button", "other", name(joined(", field ", link.reader, link.field)));
  button.addEventListener("click", () => {
    choose(link);
    byId("list").focus();
  });
  return button;
}

function move(event) {
  const at = view.links.indexOf(view.chosen);
  const steps = { ArrowDown: at + 1, ArrowUp: at - 1, PageDown: at + 10, PageUp: at - 10 };
  if (event.target === byId("list")) Object.assign(steps, { Home: 0, End: view.links.length });
  if (!(event.key in steps) || !view.links.length) return;
  event.preventDefault();
  const index = Math.max(0, Math.min(steps[event.key], view.links.length - 1));
  choose(view.links[index]);
  byId("list").children[index].scrollIntoView({ block: "nearest" });
}

function addVerdicts() {
  for (const [verdict, meaning] of Object.entries(MEANINGS)) {
    const button = element("button", verdict, element("b", "", String(report.summary[verdict])), verdict, soft(meaning));
    button.setAttribute("aria-pressed", "false");
    button.addEventListener("click", () => {
      if (!view.verdicts.delete(verdict)) view.verdicts.add(verdict);
      button.setAttribute("aria-pressed", String(view.verdicts.has(verdict)));
      filter();
    });
    byId("verdicts").append(button);
  }
}

function addChoices(key) {
  const values = [...new Set(report.links.map((link) => link[key]).filter(Boolean))].sort();
  byId(key).append(...values.map((value) => new Option(value, value)));
  byId(key).hidden = values.length < 2;
  byId(key).addEventListener("change", filter);
}

function addNote(title, lines, isOpen) {
  if (!lines.length) return;
  const list = element("ul", "");
  for (const line of lines) list.append(element("li", "name", line));
  const note = element("details", "", element("summary", "", `${title} (${lines.length})`), list);
  note.open = isOpen;
  byId("notes").append(note);
}

const entryLine = (each) => joined(": ", each.env, `${each.entry} (${each.writers.join("; ")})`);

byId("headline").textContent = report.headline;
addVerdicts();
addChoices("store");
addChoices("env");
addNote("Could not be read", report.unreadable, true);
addNote("Warnings", report.warnings, true);
addNote("Entries with two writers", report.entries_with_two_writers.map(entryLine), true);
addNote("Entries that nobody reads", report.entries_without_reader.map(entryLine), false);
byId("search").addEventListener("input", filter);
byId("search").addEventListener("keydown", move);
byId("list").addEventListener("keydown", move);
byId("more").addEventListener("click", addRows);
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== byId("search")) {
    event.preventDefault();
    byId("search").focus();
  }
});
filter();
