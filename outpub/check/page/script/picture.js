// The picture of one node: every chain through it, in columns from the writers to the workloads.

const COLUMNS = [
  { title: "Writers", roles: ["writer"] },
  { title: "Store entries", roles: ["entry"] },
  { title: "Readers and Secrets", roles: ["reader", "secret"] },
  { title: "Workloads", roles: ["workload"] },
];
// A column starts with this many boxes, the worst first, and grows on request.
const FIRST_BOXES = 40;
const MORE_BOXES = 200;
const BOX_GAP = 10;
const LAST = Number.MAX_VALUE;
const SVG = "http://www.w3.org/2000/svg";

// A box for each node, and an edge for each step between two. `shown` has the worst link first.
function graphOf(subject, shown) {
  const [boxes, edges] = [new Map(), new Map()];

  function boxOf(node, link) {
    if (!boxes.has(node)) boxes.set(node, { node, links: [], near: new Set() });
    boxes.get(node).links.push(link);
    return boxes.get(node);
  }

  function join(from, to, link) {
    const id = `${from.node.id}\n${to.node.id}`;
    if (!edges.has(id)) edges.set(id, { from, to, links: [] });
    edges.get(id).links.push(link);
    from.near.add(to);
    to.near.add(from);
  }

  for (const link of shown) {
    const path = Object.values(link.hops).filter(Boolean).map((node) => boxOf(node, link));
    path.slice(1).forEach((box, index) => join(path[index], box, link));
    for (const node of subject.role === "workload" ? [subject] : link.users) {
      const box = boxOf(node, link);
      if (path.length) join(path.at(-1), box, link);
    }
  }
  const all = [...boxes.values()];
  const columns = COLUMNS.map(({ title, roles }) => ({
    title,
    all: all.filter((box) => roles.includes(box.node.role)),
  }));
  return { columns: columns.filter((column) => column.all.length), edges: [...edges.values()] };
}

function toneOf(link) {
  if (link.verdict === "broken" && !link.ignored) return "broken";
  if (isAtRisk(link) || link.verdict === "unknown") return "unknown";
  return link.value_changes ? "changes" : "";
}

// The fields of an entry, or the keys of a Secret, that these links read.
function partsOf(node, own) {
  const parts = distinct(own.map((link) => titleParts(link)[1]));
  const noun = node.role === "entry" ? "field" : "key";
  return parts.length && `${parts.length > 1 ? `${counted(parts.length, noun)}:` : noun} ${parts.join(", ")}`;
}

function drawBox({ node, links: own }, subject, showsEnv) {
  const [worst] = own;
  const isSource = node.role === "entry" || node.role === "secret";
  const isUnwritten = isSource && own.every((link) => link.verdict === "unwritten");
  const parts = isSource && partsOf(node, own);
  const tone = node.role === "writer" ? "" : toneOf(worst);
  const isMarked = tone || (isSource && worst.isDeadEnd);
  const box = anchor(
    node,
    joined(" ", "box", tone, isUnwritten && "absent", node === subject && "subject"),
    soft(dotted(node.kind, showsEnv && node.env)),
    name(node.name),
    soft(parts),
    node.deployer && element("span", "soft deployer", `by ${node.deployer.replace(/ \S+\//, " ")}`),
    isMarked && element("span", "badges", tone === "changes" ? changeBadge() : verdictBadge(worst)),
  );
  box.title = joined("\n", node.location, node.deployer, parts);
  return box;
}

// The columns in the order in which they are laid out: the longest, then outwards from it.
function outwards(columns) {
  const lengths = columns.map((column) => column.boxes.length);
  const longest = lengths.lastIndexOf(Math.max(...lengths));
  return [...columns.slice(0, longest + 1).reverse(), ...columns.slice(longest + 1)];
}

// Puts each box level with its highest neighbour, or as near below that as there is room.
function place(columns) {
  const boxes = columns.flatMap((column) => column.boxes);
  const heights = new Map(boxes.map((box) => [box, box.element.getBoundingClientRect().height]));
  const tops = new Map();
  for (const column of outwards(columns)) {
    const wanted = new Map();
    const isFirstColumn = !tops.size;
    for (const box of column.boxes) {
      const levels = [...box.near].filter((other) => tops.has(other)).map((other) => tops.get(other));
      // A box with no neighbour yet goes last, unless it needs attention.
      const alone = !isFirstColumn && toneOf(box.links[0]) ? -1 : LAST;
      wanted.set(box, levels.length ? Math.min(...levels) : alone);
    }
    column.boxes.sort((one, other) => wanted.get(one) - wanted.get(other));
    let bottom = 0;
    for (const box of column.boxes) {
      const top = wanted.get(box) === LAST ? bottom : Math.max(bottom, wanted.get(box));
      box.element.style.marginTop = `${top - bottom + BOX_GAP}px`;
      tops.set(box, top);
      bottom = top + heights.get(box) + BOX_GAP;
    }
    // Tab follows the order on the screen. Moving an element takes the focus from it, so only if needed.
    const elements = column.boxes.map((box) => box.element);
    if (elements.some((each, index) => column.body.children[index] !== each)) fill(column.body, ...elements);
  }
}

function drawEdge(edge) {
  const [from, to] = [edge.from.element, edge.to.element];
  const [x1, x2] = [from.offsetLeft + from.offsetWidth, to.offsetLeft];
  const [y1, y2] = [from, to].map((box) => box.offsetTop + Math.min(box.offsetHeight / 2, 24));
  const middle = (x1 + x2) / 2;
  const head = "m-5 -3.5l5 3.5l-5 3.5";
  edge.element = document.createElementNS(SVG, "path");
  edge.element.setAttribute("d", `M${x1} ${y1}C${middle} ${y1} ${middle - 6} ${y2} ${x2 - 6} ${y2}h5${head}`);
  // A write is sound even if a read of its entry is not.
  edge.element.setAttribute("class", edge.to.node.role === "entry" ? "" : toneOf(edge.links[0]));
  return edge.element;
}

// Dims all that is on no chain through this box. With no box, it dims nothing.
function trace(parts, box) {
  const own = new Set(box?.links);
  const isRival = (other) => other && other !== box && other.node.role === box.node.role;
  for (const part of parts) {
    const isDim = box && (isRival(part.to ?? part) || !part.links.some((link) => own.has(link)));
    part.element?.classList.toggle("dim", Boolean(isDim));
  }
}

let pictureWatcher = null;

function pictureOf(subject, shown, most = FIRST_BOXES) {
  const { columns, edges } = graphOf(subject, shown);
  const envs = distinct(shown.map((link) => link.env));
  // Lines seldom cross if each environment's boxes stay together.
  const byEnv = (one, other) => envs.indexOf(one.node.env) - envs.indexOf(other.node.env);
  const lines = document.createElementNS(SVG, "svg");
  lines.setAttribute("aria-hidden", "true");
  const canvas = element("div", "canvas", lines);
  canvas.style.setProperty("--columns", columns.length);
  const picture = element("div", "picture", canvas);

  function grow() {
    const larger = pictureOf(subject, shown, most + MORE_BOXES);
    picture.replaceWith(larger);
    byId("detail").focus({ preventScroll: true });
  }

  for (const column of columns) {
    column.boxes = column.all.slice(0, most).sort(byEnv);
    for (const box of column.boxes) box.element = drawBox(box, subject, envs.length > 1);
    column.body = element("div", "boxes", ...column.boxes.map((box) => box.element));
    const left = column.all.length - column.boxes.length;
    const size = left ? `${figure(most)} of ${figure(column.all.length)}` : figure(column.all.length);
    const more = left && button("more", grow, `Show ${Math.min(left, MORE_BOXES)} more`);
    canvas.append(element("div", "column", element("h3", "", `${column.title} (${size})`), column.body, more));
  }
  const boxes = columns.flatMap((column) => column.boxes);
  const drawn = edges.filter((edge) => edge.from.element && edge.to.element).reverse();
  const parts = [...boxes, ...drawn];
  for (const box of boxes) {
    for (const type of ["pointerenter", "focus"]) box.element.addEventListener(type, () => trace(parts, box));
    for (const type of ["pointerleave", "blur"]) box.element.addEventListener(type, () => trace(parts));
  }
  // Names wrap, so the layout is known only once the picture has a width, and changes with it.
  pictureWatcher?.disconnect();
  pictureWatcher = new ResizeObserver(() => {
    if (!picture.isConnected) return;
    place(columns);
    fill(lines, ...drawn.map(drawEdge));
    // Where the picture is wider than the window, it starts at its subject.
    const own = picture.querySelector(".subject");
    if (own) picture.scrollLeft = own.offsetLeft + (own.offsetWidth - picture.clientWidth) / 2;
  });
  pictureWatcher.observe(canvas.appendChild(element("div", "ruler")));
  return picture;
}
