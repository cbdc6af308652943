// The inventory: the project, its coverage, and a collapsible tree of prefixes.

const { project, inventory } = data;
const families = inventory.keys;
const unresolved = inventory.unresolved.filter((entry) => !entry.uncalled);
const sharedGlobs = new Set(inventory.outside.map((layout) => layout.glob));
const formatNoun = (count, singular, plural) => `${formatCount(count)} ${count === 1 ? singular : plural}`;
const isWritten = (family) => family.uses.some((use) => use.access === "write");
const listDistinct = (values) => [...new Set(values)];

// The label of the families with no fixed text before a separator.
const NO_PREFIX = "(no prefix)";
// A tree with at most this many families starts expanded.
const MAX_EXPANDED_FAMILIES = 30;
// The labels of each column, in the order in which a prefix lists them.
const USES = ["written", "shared", "not written"];
const TTLS = ["never", "sometimes", "unknown", "always"];

// `purge` deletes the keys of a family only if this is "written".
const getUse = (family) => sharedGlobs.has(family.glob) ? "shared" : isWritten(family) ? "written" : "not written";

function showTotals() {
  const gaps = [
    unresolved.length && formatNoun(unresolved.length, "call unresolved", "calls unresolved"),
    inventory.skipped.length && formatNoun(inventory.skipped.length, "file skipped", "files skipped"),
  ].filter(Boolean);
  showHeader(project, ["Redis keys", inventory.revision ? `revision ${inventory.revision}` : "no git revision"], {
    "Coverage": gaps.length ? "incomplete" : "complete",
    "Prefixes": formatCount(listDistinct(families.map((family) => splitPrefix(family.prefix)[0]).filter(Boolean)).length),
    "Key families": formatCount(families.length),
    "Written without a TTL": formatCount(families.filter((family) => ["never", "sometimes"].includes(family.ttl)).length),
  });
  if (!gaps.length) return;
  findElement("#totals dd").className = "warning";
  findElement("#gaps").append(createElement("details", {},
    createElement("summary", {}, `${gaps.join(", ")}: the project may use keys that are not listed`),
    createList(unresolved, (entry) => [createCode(`${entry.path}:${entry.line}`), ` ${[entry.command, entry.reason].filter(Boolean).join(": ")}`]),
    createList(inventory.skipped, (entry) => [createCode(entry.path), ` ${entry.reason}`])));
}

// Groups `members` by the segment at `depth`. A group with one family, or one subgroup, is replaced by it.
function buildNodes(members, depth) {
  const groups = Map.groupBy(members, (family) => splitPrefix(family.prefix)[depth]);
  const ungrouped = (groups.get(undefined) ?? []).map((family) => ({ family }));
  groups.delete(undefined);
  const nodes = [...groups.values()].map((group) => {
    const children = buildNodes(group, depth + 1);
    const name = splitPrefix(group[0].prefix).slice(0, depth + 1).join("");
    return children.length === 1 && (depth > 0 || children[0].children) ? children[0] : { name, members: group, children };
  });
  if (depth > 0) return [...nodes, ...ungrouped];
  return ungrouped.length ? [...nodes, { name: NO_PREFIX, members: ungrouped.map((node) => node.family), children: ungrouped }] : nodes;
}

// Lists the `labels` that occur in `values`, with counts if they differ.
function createLabels(labels, values) {
  return labels.filter((label) => values.includes(label)).map((label) => {
    const count = values.filter((value) => value === label).length;
    return createElement("span", { className: `label ${label.replace(" ", "-")}` }, count < values.length ? `${count} ${label}` : label);
  });
}

function createSummary(name, members, source, depth) {
  const databases = listDistinct(members.flatMap((family) => family.databases.length ? family.databases : ["not stated"]));
  const cells = [name, createLabels(USES, members.map(getUse)), createLabels(TTLS, members.map((family) => family.ttl)), [databases.sort().join(", ")], [source]];
  const summary = createElement("summary", { className: "row" }, ...cells.map((content) => createElement("span", {}, ...content)));
  summary.style.setProperty("--depth", depth);
  return summary;
}

function createNode({ family, name, members, children }, depth, isOpen) {
  if (family) {
    const use = family.uses.find((use) => use.access === "write") ?? family.uses[0];
    const location = use ? `${use.path.split("/").at(-1)}:${use.line}` : "";
    const title = [createCode(family.pattern), " ", createElement("small", {}, family.types.join(", "))];
    const companions = family.companions.map((companion) => createLine("Stored with it", createCode(companion.pattern)));
    return createElement("details", { className: "family" },
      createSummary(title, [family], location + (family.uses.length > 1 ? ` +${family.uses.length - 1}` : ""), depth),
      createElement("div", { className: "details" }, ...createSourceLines(family), ...companions));
  }
  const paths = listDistinct(members.flatMap((member) => member.uses.map((use) => use.path)));
  const title = [createElement("b", {}, createCode(name)), " ", createElement("small", {}, formatNoun(members.length, "family", "families"))];
  return createElement("details", { className: "prefix", open: isOpen },
    createSummary(title, members, paths.length === 1 ? paths[0].split("/").at(-1) : `${formatCount(paths.length)} files`, depth),
    ...children.map((child) => createNode(child, depth + 1, isOpen)));
}

function showTree() {
  const query = findElement("#search").value.toLowerCase();
  const shown = families.filter((family) => getSearchText(family).includes(query));
  const nodes = buildNodes(shown, 0);
  const elements = nodes.map((node) => createNode(node, 0, query !== "" || shown.length <= MAX_EXPANDED_FAMILIES));
  if (elements.length === 1) elements[0].open = true;
  findElement("#tree").replaceChildren(...elements);
  findElement("#shown").textContent = `${formatCount(shown.length)} of ${formatNoun(families.length, "family", "families")}`;
}

function setAllOpen(selector, isOpen) {
  for (const element of document.querySelectorAll(selector)) element.open = isOpen;
}

showTotals();
showTree();
findElement("#search").oninput = showTree;
findElement("#expand").onclick = () => setAllOpen("#tree .prefix", true);
findElement("#collapse").onclick = () => setAllOpen("#tree details", false);
showList("main", "Libraries that make their own keys", inventory.delegated, (entry) => [
  createCode(`${entry.path}:${entry.line}`), ` ${entry.library} `, createCode(entry.globs.join(" ")),
]);
