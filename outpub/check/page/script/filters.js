// The search, the filters and the tiles: which links and nodes are listed.

const VIEWS = {
  link: { title: "Links" },
  writer: { title: "Terraform", noun: ["writer"] },
  entry: { title: "Entries", noun: ["entry", "entries"] },
  workload: { title: "Workloads", noun: ["workload"] },
  deployer: { title: "Deployers", noun: ["deployer"] },
};

const chosenVerdicts = () => state.verdicts.split(",").filter(Boolean);
const refine = (changes, gesture) => go({ ...changes, chosen: "" }, gesture);

// What the state selects. `tallied` passes all but the verdicts, and `hidden` only the search.
function select() {
  const words = state.search.toLowerCase().split(/\s+/).filter(Boolean);
  const verdicts = chosenVerdicts();
  const isFound = (link) => words.every((word) => link.text.includes(word));
  const hasVerdict = (link) => !verdicts.length || verdicts.includes(link.verdict);
  const passes = (link) =>
    (!state.store || link.store === state.store) &&
    (!state.env || link.env === state.env) &&
    (!state.changed || isChanged(link));

  const found = links.filter(isFound);
  const tallied = found.filter(passes);
  const shown = tallied.filter(hasVerdict);
  const unread = deadEnds.filter(isFound);
  const rows =
    state.view === "link"
      ? shown.map((link) => ({ item: link, links: [link] }))
      : nodeRows([...shown, ...unread.filter(passes).filter(hasVerdict)], words);
  return { rows, shown, tallied, unread, hidden: found.length - shown.length };
}

// A row for each node of the current view that these links pass through. Names that match come first.
function nodeRows(shown, words) {
  const rows = new Map();
  for (const link of shown) {
    for (const node of link.nodes.filter((each) => each.role === state.view)) {
      // A workload is no match just because it shares a link with one that is.
      const isOwn = (word) => link.ownText.includes(word) || node.text.includes(word);
      if (node.role === "workload" && !words.every(isOwn)) continue;
      if (!rows.has(node)) {
        const isNamed = words.every((word) => node.text.includes(word));
        rows.set(node, { item: node, links: [], rank: link.rank, text: node.text, isNamed });
      }
      rows.get(node).links.push(link);
    }
  }
  return [...rows.values()].sort(
    (one, other) => other.isNamed - one.isNamed || byRank(one, other) || compareNames(one.text, other.text),
  );
}

function addFilters() {
  for (const [verdict, meaning] of Object.entries(VERDICTS)) {
    const toggle = () => {
      const verdicts = new Set(chosenVerdicts());
      if (!verdicts.delete(verdict)) verdicts.add(verdict);
      refine({ verdicts: [...verdicts].join(",") });
    };
    const tile = button(verdict, toggle, element("b", ""), element("span", "of"), ` ${verdict}`, soft(meaning));
    byId("verdicts").append(Object.assign(tile, { value: verdict }));
  }
  for (const [view, { title }] of Object.entries(VIEWS)) {
    const tab = button("", () => refine({ view }), title);
    const hasAny = view === "link" || [...items.values()].some((item) => item.role === view);
    byId("views").append(Object.assign(tab, { value: view, hidden: !hasAny }));
  }
  addChoices("store");
  addChoices("env");
  byId("changed").textContent = `Only what ${report.change} touches`;
  byId("changed").hidden = !links.some(isChanged);
  byId("changed").addEventListener("click", () => refine({ changed: state.changed ? "" : "yes" }));
  byId("search").addEventListener("input", (event) => refine({ search: event.target.value }, "typing"));
}

function addChoices(key) {
  const values = distinct([...links, ...deadEnds].map((link) => link[key])).sort(compareNames);
  byId(key).append(...values.map((value) => new Option(value, value)));
  byId(key).hidden = values.length < 2;
  byId(key).addEventListener("change", (event) => refine({ [key]: event.target.value }));
}

function showFilters({ rows, shown, tallied, unread, hidden }) {
  for (const key of ["search", "store", "env"]) {
    if (byId(key).value !== state[key]) byId(key).value = state[key];
  }
  byId("changed").setAttribute("aria-pressed", Boolean(state.changed));
  for (const tab of byId("views").children) tab.setAttribute("aria-pressed", tab.value === state.view);
  for (const tile of byId("verdicts").children) {
    const [number, all] = [tallied.filter((link) => link.verdict === tile.value).length, report.summary[tile.value]];
    tile.querySelector("b").textContent = figure(number);
    tile.querySelector(".of").textContent = number === all ? "" : ` of ${figure(all)}`;
    tile.classList.toggle("none", !number);
    tile.setAttribute("aria-pressed", chosenVerdicts().includes(tile.value));
  }
  const { noun } = VIEWS[state.view];
  byId("count").textContent = noun
    ? counted(rows.length, ...noun)
    : `${figure(shown.length)} of ${counted(links.length, "link")}`;
  const isUnreadLeftOut = state.search && unread.length && !["writer", "entry"].includes(state.view);
  fill(
    byId("left-out"),
    hidden && (state.search || !rows.length) && hiddenNotice(hidden),
    isUnreadLeftOut && unreadNotice(unread.length),
  );
}

function notice(text, action, changes) {
  const act = () => {
    refine(changes);
    byId("list").focus();
  };
  return element("span", "notice", `${text} `, button("plain", act, action));
}

function hiddenNotice(number) {
  return notice(`The filters hide ${counted(number, "matching link")}.`, "Clear the filters", NO_FILTERS);
}

function unreadNotice(number) {
  const text = `Nobody reads ${counted(number, "matching entry", "matching entries")}.`;
  return notice(text, "List the entries", { ...NO_FILTERS, view: "entry" });
}
