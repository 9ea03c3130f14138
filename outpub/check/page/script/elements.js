// The small parts that the page is built from.

const byId = (id) => document.getElementById(id);
const joined = (separator, ...parts) => parts.filter(Boolean).join(separator);
const dotted = (...parts) => joined(" \u00b7 ", ...parts);
const figure = (number) => number.toLocaleString("en");
const counted = (number, one, several = `${one}s`) => `${figure(number)} ${number === 1 ? one : several}`;
const distinct = (values) => [...new Set(values)].filter(Boolean);

// Strings become text nodes, so no name is ever read as HTML.
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  return fill(made, ...children);
}

function fill(parent, ...children) {
  parent.replaceChildren(...children.filter(Boolean));
  return parent;
}

const soft = (text) => text && element("span", "soft", text);

// A long name wraps after a separator, rather than inside a word.
function name(text) {
  if (!text) return null;
  const parts = text.split(/(?<=[/._])|(?=[#[])/);
  return element("span", "name", ...parts.flatMap((part) => [part, document.createElement("wbr")]));
}

function button(className, onClick, ...children) {
  const made = element("button", className, ...children);
  made.type = "button";
  made.addEventListener("click", onClick);
  return made;
}

// A list that grows on request, so that thousands of items cost nothing until somebody asks.
function longList(items, itemOf) {
  const [FIRST, STEP] = [30, 500];
  const list = element("ul", "items");
  const more = button("more", () => {
    const firstNew = list.children.length;
    add(STEP);
    list.children[firstNew].querySelector("a")?.focus();
  });

  function add(number) {
    const shown = list.children.length;
    list.append(...items.slice(shown, shown + number).map((item) => element("li", "", itemOf(item))));
    const left = items.length - list.children.length;
    more.textContent = left > STEP ? `Show ${STEP} of the other ${figure(left)}` : `Show the other ${left}`;
    more.hidden = !left;
  }

  add(FIRST);
  return element("div", "", list, more);
}
