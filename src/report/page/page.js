// Users' text reaches the page only as children of h(), which Preact never reads as HTML.
import { Component, h, render } from "preact";

const sections = JSON.parse(document.getElementById("data").textContent);
const MAX_SUGGESTIONS = 12;

function RunSelect({ label, runs, selected, onSelect }) {
  const options = runs.map((title, index) => h("option", { value: index }, title));
  const onChange = (event) => onSelect(Number(event.target.value));
  return h("label", null, h("span", null, label), h("select", { value: selected, onChange }, options));
}

// The first column names the rows.
function Table({ columns, rows }) {
  const renderRow = ([name, ...cells]) => [
    h("th", { scope: "row" }, name),
    cells.map((cell, i) => h("td", { "data-column": columns[i + 1] }, cell || null)),
  ];
  const renderHeader = (name, i) => h("th", { scope: "col", class: i ? "result" : "names" }, name);
  return h(
    "table",
    null,
    h("thead", null, h("tr", null, columns.map(renderHeader))),
    h("tbody", null, rows.map((cells) => h("tr", null, renderRow(cells)))),
  );
}

function Names({ names }) {
  const onClick = (event) => dispatchEvent(new CustomEvent("look-up", { detail: event.target.textContent }));
  return names.map((name, i) => [i ? ", " : "", h("button", { class: "name", onClick }, name)]);
}

function describeVerdict({ runs, pairs, metric, unit, testCount }, first, second) {
  if (first === second) return "Choose two different runs.";
  const pair = pairs.find(([a, b]) => (a === first && b === second) || (a === second && b === first));
  const [a, b] = [runs[pair[0]], runs[pair[1]]];
  const [kind, count, valueA, valueB, difference, low, high, p, holm] = pair.slice(2);
  const estimate = `${difference} in “${metric}” (95% interval ${low} to ${high}; Holm's p ${holm})`;
  const values = `On the ${count} ${unit}s that both have, they get ${valueA} and ${valueB}.`;
  const unclear = `The data cannot tell whether ${a} or ${b} is better. The first leads by ${estimate}. ${values}`;
  return {
    better: `${a} is better than ${b}, by ${estimate}. ${values}`,
    unclear,
    uncorrected: `${unclear} Alone this pair would have p ${p}, but among ${testCount} pairs that may be luck.`,
    alike: `The data cannot tell ${a} from ${b}: they do equally well on each of the ${count} ${unit}s that both have.`,
    untested: `${a} and ${b} cannot be compared: they have too few ${unit}s in common.`,
  }[kind];
}

class Compare extends Component {
  state = { first: 0, second: 1 };

  render({ section }, { first, second }) {
    const { runs } = section;
    if (runs.length < 2) return null;
    return [
      h("h3", null, "Which of two runs is better?"),
      h(RunSelect, { label: "One run", runs, selected: first, onSelect: (first) => this.setState({ first }) }),
      h(RunSelect, { label: "Another run", runs, selected: second, onSelect: (second) => this.setState({ second }) }),
      h("p", { class: "verdict", role: "status" }, describeVerdict(section, first, second)),
    ];
  }
}

class Mistakes extends Component {
  state = { selected: 0 };

  render({ section: { runs, mistakes } }, { selected }) {
    if (!mistakes) return null;
    const renderCell = (names) => (names.length ? h(Names, { names }) : "none");
    const rows = mistakes.by_run[selected].map(([target, lists]) => [target, ...lists.map(renderCell)]);
    return h(
      "details",
      { class: "printed" },
      h("summary", null, "What a run gets most wrong"),
      h(RunSelect, { label: "Run", runs, selected, onSelect: (selected) => this.setState({ selected }) }),
      h("p", { class: "note" }, `${mistakes.note} These are for ${runs[selected]}.`),
      h(Table, { columns: mistakes.columns, rows }),
    );
  }
}

function Answer({ section: { name, lookup }, index }) {
  const { labels, columns, parts, words, cells } = lookup;
  const getText = (row, column, i) => words[cells[index][row * columns.length + column]] ?? (i ? "" : "not scored");
  const getTableProps = (part) => ({
    columns: ["", ...part.map((column) => columns[column])],
    rows: labels.map((label, row) => [label, ...part.map((column, i) => getText(row, column, i))]),
  });
  return [
    h("h3", null, `${lookup.names[index]} in ${name}`),
    lookup.descriptions[index].map((line) => h("p", null, line)),
    h("p", { class: "note" }, lookup.note),
    parts.map((part) => h(Table, getTableProps(part))),
  ];
}

const normalize = (text) => text.normalize("NFC").trim().toLowerCase();

function search(query) {
  const [matches, inName, inText] = [[], new Set(), new Set()];
  for (const section of query ? sections : []) {
    section.lookup.names.forEach((name, index) => {
      if (normalize(name) === query) matches.push({ section, index });
      else if (normalize(name).includes(query)) inName.add(name);
      else if (section.lookup.descriptions[index].some((line) => normalize(line).includes(query))) inText.add(name);
    });
  }
  return { matches, similar: [...new Set([...inName, ...inText])] };
}

class LookUp extends Component {
  state = { query: "" };

  componentDidMount() {
    addEventListener("look-up", (event) => {
      this.setState({ query: event.detail }, () => document.getElementById("look-up").scrollIntoView());
    });
  }

  render(_, { query }) {
    const { matches, similar } = search(normalize(query));
    const example = sections.flatMap((section) => section.lookup.names.slice(0, 1))[0];
    const onInput = (event) => this.setState({ query: event.target.value });
    const names = h(Names, { names: similar.slice(0, MAX_SUGGESTIONS) });
    const more = similar.length > MAX_SUGGESTIONS ? ` and ${similar.length - MAX_SUGGESTIONS} more` : "";
    return [
      h(
        "label",
        null,
        h("span", null, "A name, or a word of an item's text"),
        h("input", { type: "search", value: query, placeholder: example, onInput }),
      ),
      similar.length > 0 && h("p", null, matches.length ? "Also: " : "Choose: ", names, more),
      query.trim() && !matches.length && !similar.length && h("p", null, "No run has a score for that."),
      matches.map((match) => h(Answer, match)),
    ];
  }
}

const widgets = { compare: Compare, mistakes: Mistakes, lookUp: LookUp };
for (const container of document.querySelectorAll("[data-widget]")) {
  render(h(widgets[container.dataset.widget], { section: sections[container.dataset.section] }), container);
}

// Decoding every run's figures at the start would double the time that the page takes to open.
for (const runs of document.querySelectorAll("details.runs")) {
  const show = () => runs.querySelectorAll("img").forEach((image) => (image.src = image.dataset.src));
  runs.addEventListener("toggle", show, { once: true });
}

addEventListener("beforeprint", () => {
  const closed = document.querySelectorAll("details.printed:not([open])");
  closed.forEach((details) => (details.open = true));
  addEventListener("afterprint", () => closed.forEach((details) => (details.open = false)), { once: true });
});
