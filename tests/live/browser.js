// Uses the page as a reader would, and replaces it with "passed" or with what went wrong.

const findAll = (selector) => [...document.querySelectorAll(selector)];
const listTexts = (selector) => findAll(selector).map((element) => element.textContent);
const listPatterns = () => listTexts("tbody td:first-child button");
const findByText = (selector, text) => findAll(selector).find((element) => element.textContent.startsWith(text));

function assertEqual(actual, expected) {
  if (JSON.stringify(actual) !== JSON.stringify(expected)) throw new Error(`${JSON.stringify(actual)}, not ${JSON.stringify(expected)}`);
}

// Clicks whatever is on top at the element's middle.
function clickElement(element) {
  element.scrollIntoView();
  const { left, top, width, height } = element.getBoundingClientRect();
  document.elementFromPoint(left + width / 2, top + height / 2).click();
}

function typeQuery(text) {
  findAll("#search")[0].value = text;
  findAll("#search")[0].dispatchEvent(new Event("input"));
}

function computeMapShare(elements) {
  const computeArea = (element) => element.getBoundingClientRect().width * element.getBoundingClientRect().height;
  return (elements.reduce((total, element) => total + computeArea(element), 0) / computeArea(findAll("#map")[0])).toFixed(2);
}

function checkSourceLinesAreText() {
  typeQuery("R.HSET");
  assertEqual(listPatterns(), ["shop:cart:<id>"]);
  clickElement(findByText("tbody button", "shop:cart:"));
  assertEqual(listTexts(".details p").slice(0, 2), [
    "cart.py:3 · SET r.hset(f'shop:cart:{user}', '<\/script><img src=x onerror=alert(1)>', 1)",
    "Setting app.namespace = shop",
  ]);
  clickElement(findByText("tbody button", "shop:cart:"));
  assertEqual(findAll("img, .details, [src], [href]").length, 0);
}

function checkAuditPage() {
  const audit = JSON.parse(findAll("#data")[0].textContent);
  const sumBytes = (rows) => rows.reduce((total, row) => total + row.bytes, 0);
  const shop = sumBytes(audit.families.filter((family) => family.prefix.startsWith("shop:")));
  assertEqual(computeMapShare(findAll("button.tile")), "1.00");
  assertEqual(computeMapShare([findByText("button.tile", "shop:")]), (shop / sumBytes([audit.claimed, ...audit.unclaimed])).toFixed(2));

  assertEqual(listTexts(".tile.part b").slice(0, 2), ["cart:<id>", "page:<id>"]);
  assertEqual(findAll(".tile span").filter((size) => size.checkVisibility({ visibilityProperty: true }) && size.scrollWidth > size.clientWidth), []);

  clickElement(findByText("button.tile", "shop:"));
  assertEqual(listTexts("button.tile b"), ["shop:cart:<id>", "shop:page:<id>", "shop:stock:<id>"]);
  clickElement(findByText("button.tile", "shop:page:"));
  assertEqual(listPatterns(), ["shop:page:<id>"]);
  clickElement(findByText("#breadcrumbs button", "all"));
  assertEqual(listTexts("#breadcrumbs button"), ["all"]);

  typeQuery("shop:");
  clickElement(findByText("th button", "Keys"));
  assertEqual(listTexts("tbody td:nth-child(5)"), ["3,000", "900", "80", "0"]);
  clickElement(findByText("th button", "Keys"));
  assertEqual(listTexts("tbody td:nth-child(5)"), ["0", "80", "900", "3,000"]);
  assertEqual(/^Keys: 400 .* shop writes role:<id> · billing reads role:<id>$/.test(listTexts("li")[0]), true);
  checkSourceLinesAreText();
}

const listVisibleRows = () => findAll("#tree summary").filter((row) => row.checkVisibility())
  .map((row) => [...row.children].map((cell) => cell.innerText.replaceAll("\n", " ")).join(" | "));

function checkInventoryPage() {
  assertEqual(listTexts("h1, #subtitle, dd"), [
    "<\/script><img src=x onerror=alert(1)>", "Redis keys · revision 1a2b3c4", "incomplete", "2", "5", "5",
  ]);
  assertEqual(listTexts("#gaps summary"), ["1 file skipped: the project may use keys that are not listed"]);
  assertEqual(listVisibleRows(), [
    "shop: 4 families | 3 written1 shared | never | 2, not stated | cart.py",
    "shop:cart:<id> hash | written | never | 2 | cart.py:3",
    "shop:page:<id> string | written | never | not stated | cart.py:3",
    "shop:stock:<id> string | shared | never | not stated | cart.py:3",
    "shop:gone:<id> string | written | never | not stated | cart.py:3",
    "role: 1 family | written | never | not stated | cart.py",
    "role:<id> string | written | never | not stated | cart.py:3",
  ]);
  typeQuery("R.HSET");
  clickElement(findByText(".family summary", "shop:cart:"));
  assertEqual(findAll("#tree p").filter((line) => line.checkVisibility()).map((line) => line.textContent), [
    "cart.py:3 · SET r.hset(f'shop:cart:{user}', '<\/script><img src=x onerror=alert(1)>', 1)",
    "Setting app.namespace = shop",
  ]);
  assertEqual(findAll("img, #map, [src], [href]").length, 0);
}

function checkLargePage() {
  assertEqual(listVisibleRows().length, 10);
  clickElement(findByText("#tree summary", "team3:"));
  assertEqual(listVisibleRows().length, 10 + 5);
  clickElement(findAll("#expand")[0]);
  assertEqual(listVisibleRows().length, 10 + 50 + 500);
  assertEqual(findAll(".row > *").filter((cell) => cell.scrollWidth > cell.clientWidth).length, 0);
  clickElement(findAll("#collapse")[0]);
  assertEqual(listVisibleRows().length, 10);
  typeQuery("entity123");
  assertEqual(listVisibleRows().map((row) => row.split(" ")[0]), ["team3:", "team3:area23:entity123:<id>"]);
}

function checkEmptyPage() {
  assertEqual([listTexts("#shown"), listTexts("dd")[0], listVisibleRows()], [["0 of 0 families"], "complete", []]);
}

function runChecks(checks) {
  let verdict = "passed";
  try {
    checks();
  } catch (error) {
    verdict = error.stack.replaceAll("\n", " ");
  }
  document.documentElement.textContent = verdict;
}
