{% raw %}
(({ classes, columns, channels, rest, rate, mistakes, cases }) => {
  const PAGE = 24, RANKED = 12, HEIGHT = 100;
  const unit = rate ? "Hz" : "cycles a sample";
  const short = (value) => String(Number(value.toPrecision(2)));
  const bytes = (text) => Array.from(atob(text), (letter) => letter.charCodeAt(0));
  const sum = (values) => values.reduce((a, b) => a + b, 0);
  const mean = (values) => sum(values) / values.length;
  const unpack = ([low, span, text]) => bytes(text).map((b) => (b ? low + (span * (b - 1)) / 254 : NaN));

  // Text goes in as text nodes only, so a label is never read as markup.
  function make(tag, attributes = {}, ...children) {
    const isDrawn = ["svg", "path"].includes(tag);
    const node = isDrawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
    for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
    node.append(...children);
    return node;
  }

  function line(points, closed = false) {
    const isGap = (point) => !point || point.some(Number.isNaN);
    const steps = points.map((p, i) => (isGap(p) ? "" : `${isGap(points[i - 1]) ? "M" : "L"}${p[0].toFixed(1)} ${p[1].toFixed(1)}`));
    return steps.join("") + (closed ? "Z" : "");
  }

  // One lane a channel, at the scale that holds that channel in every case of the row.
  function lanes(tile, row, part, count) {
    return channels.map((_, c) => {
      const low = Math.min(...row.map((each) => each[part][c][0]));
      const span = Math.max(...row.map((each) => each[part][c][0] + each[part][c][1])) - low || 1;
      const y = (value) => (HEIGHT * (c + 0.95 - (0.9 * (value - low)) / span)) / channels.length;
      return line(unpack(tile[part][c]).map((value, t) => [(1000 * t) / Math.max(count - 1, 1), y(value)]));
    });
  }

  function recording(tile, row) {
    const count = (part) => Math.max(...row.map((each) => bytes(each[part][0][2]).length));
    const panel = (part, shown, end) => {
      const paths = shown.flatMap((each) => lanes(each, row, part, count(part)).map((d) => make("path", { d, class: each === tile ? "" : "ghost" })));
      const svg = make("svg", { viewBox: `0 0 1000 ${HEIGHT}`, preserveAspectRatio: "none" }, ...paths);
      return make("div", { class: part }, svg, make("div", { class: "axis" }, make("span", {}, "0"), make("span", {}, end)));
    };
    const samples = count("signals"), time = rate ? `${short(samples / rate)} s` : `${samples} samples`;
    return make("div", { class: "lanes", style: `--lanes: ${channels.length}` },
      make("div", { class: "names" }, ...channels.map((name) => make("span", { title: name }, name))),
      panel("signals", [tile], samples < tile.length ? `first ${time}` : time),
      panel("spectra", [...new Set([row[0], tile])], rate ? `${short(rate / 2)} Hz` : "0.5"));
  }

  function outline(tile, row) {
    const [width, height] = [0, 1].map((k) => Math.max(...row.map((each) => each.xy[k][1])) || 1);
    const scale = 1000 / Math.max(width, height);
    const [x, y] = tile.xy.map((run) => unpack(run).map((value) => scale * (value - run[0] - run[1] / 2)));
    let at = 0;
    const d = tile.rings.map((size) => line(Array.from({ length: size }, () => [x[at], y[at++]]), tile.closed)).join("");
    const viewBox = [-width / 2, -height / 2, width, height].map((each) => scale * each).join(" ");
    return make("svg", { viewBox }, make("path", { d, class: tile.closed ? "closed" : "" }));
  }

  // Which channels and octaves put these mistakes nearer to the wrong neighbour than to the right one.
  function reason(own) {
    const [truth, guess] = own[0].pair, names = [...channels, rest];
    const pulls = own.map(({ pull }) => bytes(pull).map((b) => (b << 24) >> 24));
    const flat = pulls[0].map((_, k) => sum(pulls.map((each) => each[k])));
    const width = flat.length / names.length, top = Math.max(...flat.map(Math.abs)) || 1;
    const rows = names.map((_, r) => flat.slice(r * width, (r + 1) * width));
    const edge = (octave) => short((rate || 1) / 2 ** (octave + 1));
    const band = (k) => (k === width - 1 ? "all" : `${k === width - 2 ? 0 : edge(k + 1)}–${edge(k)}`);
    const order = [...Array(width - 1).keys()].reverse().concat(width - 1);
    const best = (totals, sign) => totals.indexOf(sign * Math.max(...totals.map((each) => sign * each)));
    const byChannel = rows.map(sum), byBand = rows[0].map((_, k) => sum(rows.map((row) => row[k])));
    const where = (sign) => {
      const k = best(byBand, sign);
      return `${names[best(byChannel, sign)]}, ${k === width - 1 ? "across all frequencies" : `at ${band(k)} ${unit}`}`;
    };
    const cell = (value) => make("td", { class: value > 0 ? "wrong" : value < 0 ? "right" : "", style: `--share: ${Math.abs(value) / top}` });
    const table = make("table", { class: "pull" },
      make("tr", {}, make("th", {}, unit), ...order.map((k) => make("th", {}, band(k)))),
      ...rows.flatMap((row, r) => (row.some(Boolean) || r < channels.length ? [make("tr", {}, make("th", {}, names[r]), ...order.map((k) => cell(row[k])))] : [])));
    const verdict = sum(flat) > 0
      ? `${own.length > 1 ? "They are" : "It is"} nearer to ${classes[guess]} than to ${classes[truth]} mostly in ${where(1)}.`
      : `Taken alone, the nearest ${classes[truth]} is nearer, mostly in ${where(-1)}; but ${classes[guess]}'s cases together outweigh it, helped by ${where(1)}.`;
    return make("div", { class: "reason" }, make("p", {}, verdict,
      make("span", { class: "note" }, ` Orange favours ${classes[guess]} and blue ${classes[truth]}. Grey spectra are the tested case's.`)),
      make("div", { class: "scroll" }, table));
  }

  function article(mistake) {
    const [truth, guess] = mistake.pair, entries = [[mistake.case], ...mistake.nearest];
    const row = entries.map(([number]) => cases[number]);
    const figures = entries.map(([, rank, distance], at) => {
      const tile = row[at], role = !at ? "query" : tile.class === truth ? "right" : "wrong";
      const place = at ? `no. ${rank} at ${distance}` : "tested";
      const figure = make("figure", { class: role, tabindex: 0 }, (channels.length ? recording : outline)(tile, row),
        make("figcaption", {}, `${place}: `, make("b", {}, classes[tile.class]), make("small", {}, tile.name),
          make("span", { class: "note" }, columns.map((name, k) => `${name}: ${tile.labels[k]}`).join(", "))));
      figure.onclick = () => figure.classList.toggle("large");
      figure.onkeydown = ({ key }) => key === "Enter" && figure.click();
      return figure;
    });
    const isAbsent = row.length > 1 && !row.slice(1).some((each) => each.class === truth);
    const remarks = [mistake.confidence === null ? "" : `Confidence ${mistake.confidence}.`, isAbsent ? `No ${classes[truth]} was in training.` : ""];
    return make("article", { class: "mistake" },
      make("header", {}, make("h4", {}, make("b", {}, classes[truth]), " taken for ", make("b", {}, classes[guess])), make("span", { class: "note" }, remarks.join(" "))),
      ...figures, ...(mistake.pull ? [reason([mistake])] : []));
  }

  // What the mistakes of one confusion have in common, beside their nearest case of either class.
  function overview(own) {
    const nearest = (code) => own.flatMap((each) => each.nearest.filter(([number]) => cases[number].class === code).slice(0, 1));
    const [truth, guess] = own[0].pair;
    const sides = [[`these ${classes[truth]}`, own.map((each) => [each.case])],
      ...[guess, truth].map((code) => [`nearest ${classes[code]}`, nearest(code)])].filter(([, found]) => found.length);
    const range = (values) => [...new Set([Math.min(...values), Math.max(...values)])].join(" to ");
    const some = (values) => (values.length > 3 ? `${values.length} values` : values.sort().join(", "));
    const deviation = (run) => {
      const values = unpack(run).filter(Number.isFinite), centre = mean(values);
      return Math.sqrt(mean(values.map((value) => (value - centre) ** 2))) || 0;
    };
    const row = (name, cell) => make("tr", {}, make("th", {}, name), ...sides.map(([title, found]) => make("td", {}, cell(found, title))));
    const table = make("table", { class: "listing" }, row("", (_, title) => title),
      row("rank in training", (found) => (found[0][1] ? range(found.map(([, rank]) => rank)) : "")),
      ...columns.map((name, k) => row(name, (found) => some([...new Set(found.map(([number]) => cases[number].labels[k]))]))),
      ...channels.map((name, c) => row(`SD of ${name}`, (found) => short(mean(found.map(([number]) => deviation(cases[number].signals[c])))))));
    const sure = own[0].confidence === null ? "" : `, at confidence ${range(own.map((each) => each.confidence))}`;
    const explained = own.filter((each) => each.pull);
    return make("div", { id: "overview" }, make("h4", {}, `${own.length} of ${classes[truth]} taken for ${classes[guess]}${sure}`),
      make("div", { class: "scroll" }, table), ...(explained.length ? [reason(explained)] : []));
  }

  const byPair = new Map();
  for (const each of mistakes) byPair.get(String(each.pair))?.push(each) ?? byPair.set(String(each.pair), [each]);
  const ranked = [...byPair].sort((a, b) => b[1].length - a[1].length);
  const [list, shown, more] = ["confusions", "cases", "more"].map((id) => document.getElementById(id));
  const choice = (pair, text, count) => make("button", { "data-pair": pair }, text, " ", make("b", {}, String(count)));
  const buttons = ranked.map(([pair, own]) => choice(pair, own[0].pair.map((code) => classes[code]).join(" → "), own.length));
  list.append(choice("", "all", mistakes.length), ...buttons.slice(0, RANKED));
  if (buttons.length > RANKED) list.append(make("details", {}, make("summary", {}, `${buttons.length - RANKED} rarer confusions`), ...buttons.slice(RANKED)));

  function show(pair) {
    const waiting = pair ? [...(byPair.get(pair) ?? [])] : ranked.flatMap(([, own]) => own);
    for (const each of document.querySelectorAll("[data-pair]")) each.setAttribute("aria-pressed", each.dataset.pair === pair);
    shown.replaceChildren(...(pair && waiting.length > 1 ? [overview(waiting)] : []));
    more.onclick = () => {
      shown.append(...waiting.splice(0, PAGE).map(article));
      more.hidden = !waiting.length;
    };
    more.onclick();
  }
  document.getElementById("classification").addEventListener("click", ({ target }) => {
    const pair = target.closest("[data-pair]")?.dataset.pair;
    if (pair === undefined) return;
    show(pair);
    document.getElementById("mistakes").scrollIntoView();
  });
  show("");
})(evaluation);
{% endraw %}
