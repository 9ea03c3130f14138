// One link: its problem, and its chain from the writer to the workloads.

function problemOf(link) {
  // A problem may start with a name, whose case must stay.
  const problem = link.problem?.replace(/^(the|its|it|no) /, (word) => word[0].toUpperCase() + word.slice(1));
  const change = hasNewValue(link) && `The ${link.entry ? "entry's " : ""}value changes with ${report.change}.`;
  const said = [problem, link.remedy, change].filter(Boolean);
  const tone = problem ? link.verdict : "changes";
  return said.length && element("p", `problem ${tone}`, ...said.map((text) => element("span", "", text)));
}

function hop(label, className, ...lines) {
  return element("li", `hop ${className}`, soft(label), element("div", "", ...lines));
}

const nodeAnchor = (node, text = node.name) => anchor(node, "", name(text));

function writerHop(link) {
  if (!link.writer) return hop("Writer", "absent", soft("No known writer"));
  const place = soft(link.writer_location ?? link.source);
  return hop(link.source ? "Terraform" : "Writer", "", nodeAnchor(link.hops.writer), place);
}

function readerHop(link, className) {
  const node = isOwnNeed(link) ? link.users[link.workloads.indexOf(readerOf(link))] : link.hops.reader;
  const deployer = link.deployer && element("span", "soft", "Deployed by ", anchor(link.deployedBy, "", link.deployer));
  return hop("Reader", className, nodeAnchor(node, readerOf(link)), soft(link.location), deployer);
}

function secretHop(link, className) {
  if (!link.secret) return link.key && hop("Key", className, name(link.key));
  const label = isOwnNeed(link) ? "Secret or ConfigMap" : "Secret";
  return hop(label, className, name(joined(", key ", link.secret, link.key)));
}

function workloadsHop(link) {
  if (!link.users.length) return link.secret && hop("Workloads", "absent", soft("None found"));
  return hop("Workloads", "", longList(link.users, (node) => nodeAnchor(node, joined(" ", node.kind, node.name))));
}

function chainOf(link) {
  // The arrow into the hop that fails is drawn as cut.
  const cut = link.verdict === "broken" ? "cut" : "";
  if (isOwnNeed(link)) {
    const writer = (link.writer || link.verdict === "unwritten") && writerHop(link);
    const others = link.users.length > 1 && workloadsHop(link);
    return element("ol", "chain", writer, secretHop(link, ""), readerHop(link, cut), others);
  }
  const isRead = link.entry || link.writer;
  const where = soft(joined(", ", link.store, link.field && `field ${link.field}`));
  return element(
    "ol",
    "chain",
    (isRead || link.verdict === "unwritten") && writerHop(link),
    link.entry && hop("Store entry", "", nodeAnchor(link.hops.entry), where),
    readerHop(link, isRead ? cut : ""),
    secretHop(link, isRead ? "" : cut),
    workloadsHop(link),
  );
}
