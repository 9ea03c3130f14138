// The pane beside the list: a link's chain, a node's picture, or why there is neither.

const CAPTIONS = {
  writer: "All that depends on it",
  workload: "All that it depends on",
  deployer: "The links of all that it deploys",
};

function heading(title, about, ...badges) {
  return element("div", "heading", element("h2", "", name(title)), element("span", "badges", ...badges), soft(about));
}

function linksSection(title, listed) {
  const itemOf = (link) => {
    const text = [name(titleOf(link)), soft(dotted(readerOf(link), link.env))];
    return anchor(link, "other", element("span", "", ...text), element("span", "badges", ...badgesOf(link)));
  };
  const head = element("h3", "", `${title} (${figure(listed.length)})`);
  return listed.length && element("div", "others", head, longList(listed, itemOf));
}

function linkDetail(link) {
  const others = link.entry ? link.hops.entry.links.filter((other) => other !== link && !other.isDeadEnd) : [];
  return [
    heading(titleOf(link), link.env, ...badgesOf(link)),
    problemOf(link),
    chainOf(link),
    linksSection("Other links of this entry", others),
  ];
}

// A picture is whole, whatever is searched for. Only the choice of an environment narrows it.
function nodeDetail(node) {
  const inEnv = node.links.filter((link) => link.env === state.env);
  const shown = inEnv.length ? inEnv : node.links;
  const read = shown.filter((link) => !link.isDeadEnd);
  const caption = joined(" in ", CAPTIONS[node.role] ?? "Every chain through it", inEnv.length && state.env);
  const about = dotted(node.location ?? node.kind, node.env, node.deployer && `deployed by ${node.deployer}`);
  const key = shown.some((link) => link.verdict === "unwritten") && "A dashed box has no known writer.";
  return [
    heading(node.name, about, ...tallyOf(shown)),
    shown[0].problem && problemOf(shown[0]),
    element("p", "caption soft", read.length ? joined(" ", `${caption}.`, key) : "No known reader depends on it."),
    pictureOf(node, shown),
    linksSection("Links", read),
  ];
}

function emptyDetail({ hidden, unread }) {
  let reason = "Nothing matches the search.";
  if (state.chosen) reason = "This page lacks what the address names. It may have moved, or be gone.";
  else if (hidden) reason = "The filters hide all that matches.";
  else if (!links.length) reason = "No reader was found.";
  else if (unread.length) reason = "No link matches the search.";
  const isListed = unread.length && !state.chosen;
  return [
    element("p", "empty", reason),
    isListed && element("h3", "", `${report.title_without_reader} (${figure(unread.length)})`),
    isListed && longList(unread, writtenEntry),
  ];
}

function showDetail(item, selection) {
  if (!item) fill(byId("detail"), ...emptyDetail(selection));
  else fill(byId("detail"), ...(item.role === "link" ? linkDetail(item) : nodeDetail(item)));
}

// In a narrow window the pane lies below the list, and after a long picture its top lies above the window.
function revealDetail() {
  const { top } = byId("detail").getBoundingClientRect();
  const isBelowList = top >= byId("finder").getBoundingClientRect().bottom;
  if (top < 0 || isBelowList) byId("detail").scrollIntoView();
}

function enterDetail() {
  byId("detail").focus({ preventScroll: true });
  revealDetail();
}
