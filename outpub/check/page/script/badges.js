// The marks on a link or a node: its verdict, and what the change does to it.

const badge = (className, text) => element("span", `badge ${className}`, text);
const hasNewValue = (link) => link.value_changes && link.verdict !== "broken";

// The class and the words of a link's verdict.
function markOf(link) {
  if (link.isDeadEnd) return ["unwritten", "not read"];
  if (isNewBreak(link)) return ["broken solid", `broken by ${report.change}`];
  if (isAtRisk(link)) return ["unknown solid", "may be broken"];
  if (link.ignored) return [link.verdict, `${link.verdict}, ignored`];
  if (link.verdict === "broken" && report.has_plan) return ["broken", "already broken"];
  return [link.verdict, link.verdict];
}

const verdictBadge = (link) => badge(...markOf(link));
const changeBadge = () => badge("changes", "value changes");
const badgesOf = (link) => [verdictBadge(link), hasNewValue(link) && changeBadge()];

// One badge for each verdict among these links, with their number.
function tallyOf(own) {
  const tally = new Map();
  for (const [className, text] of own.map(markOf)) {
    tally.set(text, { className, number: (tally.get(text)?.number ?? 0) + 1 });
  }
  const badges = [...tally].map(([text, { className, number }]) => badge(className, `${figure(number)} ${text}`));
  return [...badges, own.some(hasNewValue) && changeBadge()];
}
