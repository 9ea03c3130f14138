// Starts the page, and draws it from the state.

let selection = null;

function show() {
  const filters = addressOf({ ...state, chosen: "" });
  if (filters !== selection?.filters) {
    selection = { ...select(), filters };
    showFilters(selection);
    setRows(selection.rows);
  }
  const item = state.chosen ? items.get(state.chosen) : selection.rows[0]?.item;
  markRow(item);
  showDetail(item, selection);
}

function showAddress() {
  readAddress();
  show();
  if (state.chosen) revealDetail();
}

function onKey(event) {
  if (event.key === "/" && event.target !== byId("search")) {
    event.preventDefault();
    byId("search").focus();
  } else if (event.key === "Escape" && byId("detail").contains(event.target)) {
    byId("list").focus();
  }
}

addHeadline();
addNotes();
addFilters();
addList();
document.addEventListener("keydown", onKey);
window.addEventListener("popstate", showAddress);
showAddress();
