// The report, as links and as the nodes that they pass through.

const report = JSON.parse(byId("data").textContent);
const VERDICTS = {
  broken: "certain to fail",
  unknown: "cannot be told",
  unwritten: "no known writer",
  ok: "written as it is read",
};

const isNewBreak = (link) => link.verdict === "broken" && link.by_plan && !link.ignored;
const isAtRisk = (link) => link.may_break && !link.ignored;
const isChanged = (link) => link.by_plan || link.value_changes || (link.may_break && report.has_plan);
// With no entry between them, a workload is itself the reader of a Secret or a ConfigMap.
const isOwnNeed = (link) => !link.entry && link.workloads.includes(readerOf(link));
const readerOf = (link) => `${link.kind} ${link.reader}`;
const titleParts = (link) => (link.entry ? [link.entry, link.field] : [link.secret || link.reader, link.key]);
const titleOf = (link) => joined("#", ...titleParts(link));

// The lower the rank, the sooner somebody should look.
function rankOf(link) {
  const tests = [
    isNewBreak(link),
    isAtRisk(link),
    link.verdict === "broken" && !link.ignored,
    link.value_changes,
    ...Object.keys(VERDICTS).map((verdict) => link.verdict === verdict),
    true,
  ];
  return tests.indexOf(true);
}

const compareNames = new Intl.Collator("en", { numeric: true }).compare;
const byRank = (one, other) => one.rank - other.rank;

// All that an address can name, by its id.
const items = new Map();

const idOf = (role, identity) => joined("|", role, ...identity);

function nodeOf(role, identity, facts) {
  const id = idOf(role, identity);
  if (!items.has(id)) {
    const text = joined("\n", facts.name, facts.kind, facts.env).toLowerCase();
    items.set(id, { id, role, text, links: [], ...facts });
  }
  return items.get(id);
}

// A writer belongs to no environment, since several may read what it writes.
function writerNode(link) {
  // The last two folders tell one source from another, and fit a row.
  const kind = link.source?.split("/").slice(-2).join("/");
  const facts = { name: link.writer, kind, location: link.writer_location ?? link.source };
  return link.writer && nodeOf("writer", [joined(" in ", link.writer, link.source)], facts);
}

function entryNode({ env, store, entry }) {
  return entry && nodeOf("entry", [env, store, entry], { name: entry, kind: store, env });
}

function readerNode(link) {
  const { env, deployer, kind, reader, secret } = link;
  if (!isOwnNeed(link)) {
    return nodeOf("reader", [env, deployer, kind, reader], { name: reader, kind, env, deployer });
  }
  const namespace = reader.slice(0, reader.indexOf("/") + 1);
  const facts = { name: namespace + secret, kind: "Secret or ConfigMap", env };
  return secret && nodeOf("secret", [env, facts.name], facts);
}

// `label` is "KIND NAMESPACE/NAME", or the name of a file.
function objectNode(role, label, env) {
  const space = label.indexOf(" ");
  return nodeOf(role, [env, label], { name: label.slice(space + 1), kind: label.slice(0, space + 1).trim(), env });
}

function connect(link) {
  link.rank = rankOf(link);
  link.hops = { writer: writerNode(link), entry: entryNode(link), reader: readerNode(link) };
  link.users = link.workloads.map((label) => objectNode("workload", label, link.env));
  link.deployedBy = link.deployer && objectNode("deployer", link.deployer, link.env);
  if (isOwnNeed(link)) objectNode("workload", readerOf(link), link.env).deployer = link.deployer;
  link.nodes = [...Object.values(link.hops), ...link.users, link.deployedBy].filter(Boolean);
  const writer = [link.source, link.writer, link.writer_location];
  const reader = [readerOf(link), link.location, link.deployer, link.secret, link.key];
  link.ownText = joined("\n", link.env, ...writer, titleOf(link), ...reader).toLowerCase();
  link.text = `${link.ownText}\n${link.workloads.join("\n").toLowerCase()}`;
}

// An entry that nobody reads is drawn as a link that ends at the entry.
function deadEndOf(written) {
  const [, writer, source] = written.writers[0].match(/^(.*?)(?: in (.*))?$/s);
  const hops = { writer: writerNode({ writer, source }), entry: entryNode(written) };
  const text = joined("\n", written.env, written.entry, writer, source).toLowerCase();
  return { ...written, isDeadEnd: true, rank: rankOf({}), hops, users: [], nodes: Object.values(hops), text };
}

// A link names one writer, but depends on each resource that makes its entry, such as a secret and its version.
function addFellowWriters(all) {
  const written = all.filter((link) => link.entry && link.writer);
  const keyOf = (link) => `${link.source}\n${link.hops.entry.id}`;
  const writers = new Map(written.map((link) => [keyOf(link), new Set()]));
  for (const link of written) writers.get(keyOf(link)).add(link.hops.writer);
  for (const link of written) link.nodes = distinct([...link.nodes, ...writers.get(keyOf(link))]);
}

report.links.forEach((link, index) => {
  Object.assign(link, { id: report.link_ids[index], role: "link" });
  items.set(link.id, link);
  connect(link);
});
const links = report.links.toSorted(byRank);
addFellowWriters(links);
const deadEnds = report.entries_without_reader.map(deadEndOf);
for (const link of [...links, ...deadEnds]) {
  for (const node of link.nodes) node.links.push(link);
}
