// The audit: a treemap of memory by prefix, and a sortable table.

const audit = data;

function formatSize(bytes) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(bytes, 1)) / 10));
  return `${(bytes / 1024 ** power).toFixed(power ? 1 : 0)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

function formatDuration(milliseconds) {
  const units = [["d", 864e5], ["h", 36e5], ["m", 6e4], ["s", 1e3]];
  const [name, length] = units.find(([, length]) => milliseconds >= length) ?? units[3];
  return `${+(milliseconds / length).toFixed(1)} ${name}`;
}

const UNCLAIMED = "unclaimed";
const SHARED = "shared";
const families = audit.families;
const unclaimed = audit.unclaimed.map((group) => ({
  ...group, pattern: group.prefix ? `${group.prefix}*` : "(other)", service: UNCLAIMED,
}));
const rows = [...families, ...unclaimed];
const hasBytes = rows.some((row) => row.bytes > 0);
const formatRowSize = (bytes, row) => (row.estimated ? "~" : "") + formatSize(bytes);

function showTotals() {
  const revisions = audit.services.filter((service) => service.revision).map((service) => `${service.name}: revision ${service.revision}`);
  const formatTotal = (items) => formatCount(sumValues(items, (item) => item.keys)) +
    (hasBytes ? ` · ${formatRowSize(sumValues(items, (item) => item.bytes), { estimated: items.some((item) => item.estimated) })}` : "");
  showHeader("Redis audit", [audit.server, ...revisions], {
    "Keys in families": formatTotal([audit.claimed]),
    "Unclaimed keys": formatTotal(unclaimed),
    ...(audit.services.length > 1 && { "Keys that services share": formatTotal(audit.collisions) }),
    "Families with no keys": `${families.filter((family) => !family.keys).length} of ${families.length}`,
  });
}

// The treemap

const [measure, getWeight, formatWeight] = hasBytes
  ? ["Memory", (row) => row.bytes - (row.shared_bytes ?? 0), formatRowSize]
  : ["Keys", (row) => row.keys, formatCount];
const colors = new Map([[UNCLAIMED, "#6b7480"], [SHARED, "#b5432e"]]);
const MIN_TRUNCATED_NAME_WIDTH = 80;
const PALETTE = ["#2563a8", "#1d7a5f", "#7650a8", "#96660f", "#a83a72", "#17758a"];

function getColor(owner) {
  if (!colors.has(owner)) colors.set(owner, PALETTE[(colors.size - 2) % PALETTE.length]);
  return colors.get(owner);
}

function buildTree() {
  const shared = (hasBytes ? audit.collisions : []).map((collision) => ({ ...collision.families[0], ...collision, service: SHARED }));
  const root = { name: "all", children: new Map(), weight: 0 };
  for (const row of [...rows, ...shared].filter((row) => getWeight(row) > 0)) {
    const weight = getWeight(row);
    let [node, name] = [root, ""];
    for (const segment of [...splitPrefix(row.prefix), null]) {
      node.weight += weight;
      node.estimated ||= row.estimated;
      if (segment === null) break;
      name += segment;
      if (!node.children.has(name)) node.children.set(name, { name, children: new Map(), weight: 0 });
      node = node.children.get(name);
    }
    node.children.set(row, { name: row.pattern, weight, estimated: row.estimated, owner: row.service });
  }
  const collapseNode = (node) => {
    if (!node.children) return node;
    const children = [...node.children.values()].map(collapseNode).sort((left, right) => right.weight - left.weight);
    return children.length === 1 && (node !== root || children[0].children) ? children[0] : { ...node, children, owner: children[0]?.owner };
  };
  return collapseNode(root);
}

// Squarified layout: fills strips along the shorter side while the worst aspect ratio improves.
function layOutTiles(nodes, box) {
  const placed = [];
  let [left, top, width, height] = box;
  const scale = (width * height) / sumValues(nodes, (node) => node.weight);
  for (let start = 0, end = 0; start < nodes.length; start = end) {
    const side = Math.min(width, height);
    let [area, best] = [0, Infinity];
    for (; end < nodes.length; end++) {
      const grown = area + nodes[end].weight * scale;
      const square = (grown / side) ** 2;
      const worst = Math.max((nodes[start].weight * scale) / square, square / (nodes[end].weight * scale));
      if (worst > best) break;
      [area, best] = [grown, worst];
    }
    const [thickness, isColumn] = [area / side, width >= height];
    let along = 0;
    for (const node of nodes.slice(start, end)) {
      const length = (node.weight * scale) / thickness;
      placed.push([node, isColumn ? [left, top + along, thickness, length] : [left + along, top, length, thickness]]);
      along += length;
    }
    if (isColumn) [left, width] = [left + thickness, width - thickness];
    else [top, height] = [top + thickness, height - thickness];
  }
  return placed;
}

// `parentName` is the start of the name that the enclosing tile shows already.
function createTile(tag, properties, node, [left, top, width, height], parentName = "") {
  const weight = formatWeight(node.weight, node);
  const name = node.name.startsWith(parentName) && node.name.slice(parentName.length) || node.name;
  const label = [createElement("b", {}, name), createElement("span", {}, weight)];
  const element = createElement(tag, { ...properties, title: `${node.name}\n${weight}` }, ...label);
  Object.assign(element.style, {
    left: `${left}px`, top: `${top}px`, width: `${width}px`, height: `${height}px`, background: getColor(node.owner),
  });
  return element;
}

// A truncated size would misinform, and the first letters of a name say nothing. The tooltip has both.
function hideTruncatedLabels(tiles) {
  const hidden = tiles.flatMap((tile) => {
    const [name, weight] = tile.children;
    const isTruncated = (label) => label.scrollWidth > label.clientWidth || label.offsetTop + label.offsetHeight > tile.clientHeight;
    if (isTruncated(name) && (tile.clientWidth < MIN_TRUNCATED_NAME_WIDTH || tile.clientHeight < name.offsetHeight)) return [name, weight];
    return isTruncated(weight) || weight.offsetLeft + weight.offsetWidth > tile.clientWidth ? [weight] : [];
  });
  for (const label of hidden) label.style.visibility = "hidden";
}

function showMap(ancestors) {
  const map = findElement("#map");
  map.replaceChildren(createElement("span"));
  const tiles = layOutTiles(ancestors.at(-1).children, [0, 0, map.clientWidth, map.clientHeight]).flatMap(([node, box]) => {
    const [left, top, width, height] = box;
    const onclick = () => node.children ? showMap([...ancestors, node]) : searchTable(node.name);
    const parts = node.children && width > 60 && height > 60 ? layOutTiles(node.children, [left + 4, top + 28, width - 8, height - 32]) : [];
    return [
      createTile("button", { className: parts.length ? "tile group" : "tile", onclick }, node, box),
      ...parts.map(([part, box]) => createTile("div", { className: "tile part" }, part, box, node.name)),
    ];
  });
  map.replaceChildren(...tiles);
  hideTruncatedLabels(tiles);
  findElement("#breadcrumbs").replaceChildren(...ancestors.map((node, depth) => createElement("button", { onclick: () => showMap(ancestors.slice(0, depth + 1)) }, node.name)));
  window.onresize = () => showMap(ancestors);
}

function showLegend() {
  findElement("#map-title").textContent = `${measure} by prefix`;
  const owners = [...audit.services.map((service) => service.name), ...(audit.collisions.length ? [SHARED] : []), UNCLAIMED];
  for (const owner of owners) {
    findElement("#legend").append(createElement("span", {}, createElement("i", { style: `background: ${getColor(owner)}` }), owner));
  }
}

// The table

const columns = [
  { name: "Pattern", value: (row) => row.pattern },
  { name: "Service", value: (row) => row.service },
  { name: "Type", value: (row) => row.types?.join(", ") },
  { name: "TTL in code", value: (row) => row.ttl },
  { name: "Keys", value: (row) => row.keys, show: formatCount },
  { name: "Memory", value: (row) => row.bytes, show: formatRowSize },
  { name: "No TTL", value: (row) => row.no_ttl, show: formatCount },
  { name: "Longest TTL", value: (row) => row.longest_ttl_ms, show: formatDuration },
  { name: "Big keys", value: (row) => row.big_keys, show: formatCount },
];
let order = { column: columns.find((column) => column.name === measure), sign: -1 };

function createDetailsRow(row) {
  return createElement("tr", { className: "details" }, createElement("td", { colSpan: columns.length },
    ...createSourceLines(row),
    ...(row.biggest ?? []).map((big) => createLine("Big key", createCode(big.key), big.bytes ? ` ${formatSize(big.bytes)}` : "")),
    ...(row.samples ?? []).map((key) => createLine("For example", createCode(key))),
    ...(row.mismatched ? [createLine("Same name, but another type or serializer:", formatCount(row.mismatched))] : []),
  ));
}

function createTableRow(row) {
  const toggle = createElement("button", { ariaExpanded: "false" }, createCode(row.pattern));
  const cells = columns.slice(1).map(({ value, show }) =>
    createElement("td", { className: show ? "number" : "" }, value(row) == null ? "" : show?.(value(row), row) ?? value(row)));
  const element = createElement("tr", {}, createElement("td", {}, toggle), ...cells);
  toggle.onclick = () => {
    const wasOpen = toggle.ariaExpanded === "true";
    toggle.ariaExpanded = String(!wasOpen);
    if (wasOpen) element.nextSibling.remove();
    else element.after(createDetailsRow(row));
  };
  return element;
}

function showTable() {
  const query = findElement("#search").value.toLowerCase();
  const { column, sign } = order;
  const compareValues = (left, right) => column.show ? (left ?? -1) - (right ?? -1) : (left ?? "").localeCompare(right ?? "");
  const shown = rows.filter((row) => getSearchText(row).includes(query));
  shown.sort((left, right) => sign * compareValues(column.value(left), column.value(right)));
  findElement("#keys tbody").replaceChildren(...shown.map(createTableRow));
  findElement("#shown").textContent = `${formatCount(shown.length)} of ${formatCount(rows.length)}`;
  columns.forEach((other, index) => {
    findElement("#keys thead tr").children[index].ariaSort = other !== column ? null : sign > 0 ? "ascending" : "descending";
  });
}

function showHeadings() {
  for (const column of columns) {
    const onclick = () => {
      order = { column, sign: order.column === column ? -order.sign : column.show ? -1 : 1 };
      showTable();
    };
    findElement("#keys thead tr").append(createElement("th", { className: column.show ? "number" : "" }, createElement("button", { onclick }, column.name)));
  }
}

function searchTable(text) {
  findElement("#search").value = text;
  showTable();
  findElement("#keys").scrollIntoView({ block: "nearest" });
}

showTotals();
showHeadings();
showTable();
findElement("#search").oninput = showTable;
showList("main", "Collisions", audit.collisions, (collision) => [
  `Keys: ${formatCount(collision.keys)}${collision.bytes ? ` (${formatSize(collision.bytes)})` : ""}`,
  ...collision.families.flatMap((family) => [` · ${family.service} ${family.written ? "writes" : "reads"} `, createCode(family.pattern)]),
]);
showList("#gaps", "Other databases with matching keys", audit.other_databases, (entry) => [`Database ${entry.database}, such as `, createCode(entry.sample)]);
showList("main", "Notes", audit.notes, (note) => [note]);
showLegend();
showMap([buildTree()]);
