// What the page shows is kept in its address, so that reloading, sharing and Back all work.

const NO_FILTERS = { verdicts: "", store: "", env: "", changed: "" };
const DEFAULTS = { view: "link", search: "", ...NO_FILTERS, chosen: "" };
// Browsers refuse an address that changes many times a second.
const WRITE_DELAY_MS = 150;

const state = { ...DEFAULTS };
let lastGesture = null;
let unwritten = null;

function addressOf(wanted) {
  const given = Object.entries(wanted).filter(([key, value]) => value !== DEFAULTS[key]);
  return `#${new URLSearchParams(given)}`;
}

function readAddress() {
  clearTimeout(unwritten);
  unwritten = lastGesture = null;
  const given = new URLSearchParams(location.hash.slice(1));
  for (const key of Object.keys(DEFAULTS)) state[key] = given.get(key) ?? DEFAULTS[key];
  if (!Object.hasOwn(VIEWS, state.view)) state.view = DEFAULTS.view;
}

function writeAddress() {
  clearTimeout(unwritten);
  unwritten = null;
  history.replaceState(null, "", addressOf(state));
}

// Shows another state. A run of one `gesture`, such as typing, is one step for Back.
function go(changes, gesture = null) {
  const address = addressOf({ ...state, ...changes });
  if (address === addressOf(state)) return;
  if (gesture && gesture === lastGesture) {
    clearTimeout(unwritten);
    unwritten = setTimeout(writeAddress, WRITE_DELAY_MS);
  } else {
    if (unwritten) writeAddress();
    history.pushState(null, "", address);
  }
  lastGesture = gesture;
  Object.assign(state, changes);
  show();
}

// A real anchor, so that it can be copied or opened in a new tab.
function anchor(item, className, ...children) {
  const changes = { chosen: item.id, view: item.role in VIEWS ? item.role : state.view };
  const made = element("a", className, ...children);
  made.href = addressOf({ ...state, ...changes });
  made.addEventListener("click", (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(changes);
    enterDetail();
  });
  return made;
}
