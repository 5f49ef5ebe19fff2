// The cards beside the transcript: rehearsal, errors and totals.

function card(title, ...children) {
  $("panels").append(element("section", "card", element("h2", "", title), ...children));
}

function meter(share, colour) {
  const bar = element("span");
  Object.assign(bar.style, { width: percent(share, 1), background: colour });
  return element("span", "meter", bar);
}

function button(className, action, ...children) {
  const node = element("button", className, ...children);
  node.onclick = action;
  return node;
}

/** A row for each of `items`, made `batch` at a time as the user asks for more. */
function list(className, items, batch, row) {
  const node = element("div", className);
  let shown = 0;
  const grow = () => {
    more.remove();
    node.append(...items.slice(shown, (shown += shown ? 200 : batch)).map(row));
    more.textContent = `${items.length - shown} more`;
    if (shown < items.length) node.append(more);
  };
  const more = button("more", grow);
  grow();
  return node;
}

function showTotals(lanes) {
  const parts = lanes.filter((lane) => lane.size).flatMap((lane) => {
    if (lane.isText) {
      const counts = lane.labels.map((label) => label.split(/\s+/).length);
      const words = lane.label.reduce((sum, label) => sum + counts[label], 0);
      return [element("h3", "", lane.name), element("div", "row", `${words} words`)];
    }
    const totals = lane.labels.map(() => ({ segments: [], seconds: 0, reach: -Infinity }));
    lane.label.forEach((label, n) => {
      const total = totals[label];
      total.segments.push(n);
      total.seconds += Math.max(0, lane.end[n] - Math.max(lane.start[n], total.reach));
      total.reach = Math.max(total.reach, lane.end[n]);
    });
    const whole = totals.reduce((sum, total) => sum + total.seconds, 0);
    totals.sort((a, b) => b.seconds - a.seconds);
    const row = ({ segments, seconds }) => {
      const share = whole ? seconds / whole : segments.length / lane.size;
      const next = () => visit(lane, segments.find((n) => lane.start[n] > player.time) ?? segments[0]);
      const [label, colour] = [lane.text(segments[0]), lane.colour(segments[0])];
      const node = button(
        "row",
        next,
        element("span", "", swatch(colour), label),
        meter(share, colour),
        element("span", "soft", `${segments.length}×`),
        element("span", "", whole ? length(seconds) : ""),
        element("span", "soft", percent(share)),
      );
      node.title = `Play the next: ${label}`;
      return node;
    };
    return [element("h3", "", lanes.length > 1 ? lane.name : ""), list("", totals, 12, row)];
  });
  card("Totals", ...parts);
}

function showErrors(lanes, mistakes) {
  for (const lane of lanes) {
    for (const [name, value] of Object.entries(lane.figures)) {
      const title = lanes.length > 1 && name === "accuracy" ? `${lane.name} ${name}` : name;
      $("figures").append(element("span", "", `${title} `, element("b", "", percent(value, 1))));
    }
  }
  const row = ({ lane, n }) => {
    const node = button(
      "row mistake",
      () => visit(lane, n),
      element("span", "soft", clock(lane.start[n], 1)),
      element("span", "", swatch(lane.colour(n)), lane.text(n)),
      element("span", "soft", lanes.length > 1 ? lane.name : ""),
    );
    node.title = lane.text(n);
    return node;
  };
  const title = mistakes.length === 1 ? "1 error" : `${mistakes.length} errors`;
  if (mistakes.length) card(title, list("list", mistakes, 100, row));
}

function showRehearsal({ plan, f1, classes, suspects }, lane) {
  const row = (tag, ...cells) => element("tr", "", ...cells.map((cell) => element(tag, "", cell)));
  const rows = classes.map((report) => {
    const colour = lane?.colours[lane.labels.indexOf(report.label)] ?? theme("soft");
    const others = report.confused_with;
    const missed = others.reduce((rest, [, share]) => rest - share, 1 - (report.accuracy ?? 1));
    const fates = missed > 0.005 ? [...others, ["(missed)", missed]] : others;
    return row(
      "td",
      element("span", "", swatch(colour), report.label),
      report.n_takes,
      report.n_states,
      report.n_gaussians,
      report.accuracy === null ? "" : meter(report.accuracy, colour),
      report.accuracy === null ? "record more" : percent(report.accuracy),
      report.latency_s === null ? "" : length(report.latency_s),
      fates.map(([other, share]) => `${other} ${percent(share)}`).join(", "),
    );
  });
  const doubts = suspects.map(({ origin, label, heard }) => {
    const text = `Check ${origin}: labelled ${label}, but sounds like ${heard}.`;
    const n = lane?.start.findIndex((_, n) => lane.detail("from", n) === origin) ?? -1;
    if (n < 0) return element("p", "row doubt", text);
    return button("row doubt", () => visit(lane, n), `▶ ${text}`);
  });
  const summary = `Listens for ${plan.descriptors}, through a window of ${length(plan.window_s)}.` +
    (f1 === null ? "" : ` F1 on takes left out of training: ${f1.toFixed(2)}.`);
  const titles = ["Class", "Takes", "States", "Gaussians", "Accuracy", "", "Latency", "Confused with"];
  const table = element("table", "", row("th", ...titles), ...rows);
  card("Rehearsal", table, element("p", "soft", summary), ...doubts);
  document.querySelector("main").classList.add("model");
}
