// The list. Only the rows in sight exist, so its length costs nothing.

const ROW_HEIGHT = parseFloat(getComputedStyle(byId("list")).getPropertyValue("--row"));
const SPARE_ROWS = 8;

const list = { rows: [], index: -1, drawn: new Map() };

function setRows(rows) {
  list.rows = rows;
  list.drawn.clear();
  byId("rows").replaceChildren();
  byId("rows").style.height = `${rows.length * ROW_HEIGHT}px`;
  byId("list").scrollTop = 0;
}

function markRow(item) {
  const box = byId("list");
  list.index = list.rows.findIndex((row) => row.item === item);
  if (list.index >= 0) {
    const top = list.index * ROW_HEIGHT;
    box.scrollTop = Math.min(top, Math.max(box.scrollTop, top + ROW_HEIGHT - box.clientHeight));
  }
  drawRows();
  box.setAttribute("aria-activedescendant", list.drawn.get(list.index)?.id ?? "");
}

function drawRows() {
  const { scrollTop, clientHeight } = byId("list");
  const first = Math.max(0, Math.floor(scrollTop / ROW_HEIGHT) - SPARE_ROWS);
  const end = Math.min(list.rows.length, Math.ceil((scrollTop + clientHeight) / ROW_HEIGHT) + SPARE_ROWS);
  for (const [index, row] of list.drawn) {
    if (index >= first && index < end) continue;
    row.remove();
    list.drawn.delete(index);
  }
  // From the last row up, so that a new one can go before its successor.
  for (let index = end - 1; index >= first; index--) {
    if (!list.drawn.has(index)) {
      list.drawn.set(index, byId("rows").insertBefore(rowAt(index), list.drawn.get(index + 1) ?? null));
    }
    list.drawn.get(index).setAttribute("aria-selected", index === list.index);
  }
}

function rowAt(index) {
  const { item, links: own } = list.rows[index];
  const row = element("div", "row", ...(item.role === "link" ? linkLines(item) : nodeLines(item, own)));
  row.id = `row-${index}`;
  row.title = item.name ?? titleOf(item);
  row.style.top = `${index * ROW_HEIGHT}px`;
  row.setAttribute("role", "option");
  row.setAttribute("aria-posinset", index + 1);
  row.setAttribute("aria-setsize", list.rows.length);
  row.addEventListener("click", () => {
    go({ chosen: item.id });
    revealDetail();
  });
  return row;
}

const line = (...parts) => element("div", "line", ...parts);

// Where a row is too narrow, the name's start is cut short, since its end tells it from its neighbours.
function titleLine(start, end) {
  return element("div", "line title", element("span", "name", start), end && element("span", "name end", end));
}

function linkLines(link) {
  const [whole, part] = titleParts(link);
  const users = isOwnNeed(link) ? "" : link.workloads.join(", ");
  return [
    titleLine(whole, part && `#${part}`),
    line(soft(joined(" \u2192 ", isOwnNeed(link) ? readerOf(link) : link.reader, users))),
    line(...badgesOf(link), soft(dotted(link.env, link.deployedBy?.name))),
  ];
}

function nodeLines(node, own) {
  const end = node.name.search(node.role === "writer" ? /\["[^"]*"\]$|[^."]*$/ : /[^/]*$/);
  return [
    titleLine(node.name.slice(0, end), node.name.slice(end)),
    line(soft(dotted(node.kind, node.env))),
    line(...tallyOf(own)),
  ];
}

function moveInList(event) {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  if (event.key === "Enter") return enterDetail();
  const at = list.index;
  const steps = { ArrowDown: at + 1, ArrowUp: at - 1, PageDown: at + 10, PageUp: at - 10 };
  if (event.target === byId("list")) Object.assign(steps, { Home: 0, End: list.rows.length });
  if (!(event.key in steps) || !list.rows.length) return;
  event.preventDefault();
  const index = Math.max(0, Math.min(steps[event.key], list.rows.length - 1));
  go({ chosen: list.rows[index].item.id }, "moving");
}

function addList() {
  byId("list").addEventListener("scroll", drawRows);
  byId("list").addEventListener("keydown", moveInList);
  byId("search").addEventListener("keydown", moveInList);
  new ResizeObserver(drawRows).observe(byId("list"));
}
