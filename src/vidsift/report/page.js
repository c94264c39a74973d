const PAGE_SIZE = 25, SHOWN_LABELS = 5, WIDTH = 1040, HEIGHT = 84;
const { settings, videos } = JSON.parse(byId("results").textContent);
const comparable = (text) => text.normalize("NFC").toLowerCase();
const searchable = videos.map((video) => comparable([
  video.source, video.caption, video.labels?.[0].label, video.error?.kind, video.error?.message,
  ...(video.warnings ?? []),
].join("\n")));
let matches = videos, page = 1;

function curveOf(video) {
  const picks = video.frames.map((frame) => [frame.time, frame.score]);
  const points = [...video.curve, ...picks].sort((a, b) => a[0] - b[0]);
  const start = Math.min(video.start ?? settings.start ?? 0, points[0][0]);
  const end = Math.min(video.end ?? settings.end ?? Infinity, video.duration);
  const scores = points.map(([, score]) => score ?? 0);
  const low = Math.min(...scores), spread = Math.max(...scores) - low;
  const x = (time) => 28 + ((time - start) / (end - start || 1)) * (WIDTH - 56);
  const y = (score) => 20 + (spread ? 1 - (score - low) / spread : 1) * (HEIGHT - 44);
  return svg("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": "Score curve" },
    svg("line", { x1: x(start), x2: x(end), y1: HEIGHT - 18, y2: HEIGHT - 18 }),
    [start, (start + end) / 2, end].map((t) => svg("text", { x: x(t), y: HEIGHT - 3 }, clock(t))),
    video.curve.length && svg("polyline", { points: points.map(([t, s]) => `${x(t)},${y(s)}`).join(" ") }),
    picks.map(([time, score], n) => [
      svg("circle", { cx: x(time), cy: y(score), r: 4 }),
      picks.length <= 48 && svg("text", { class: "number", x: x(time), y: y(score) - 8 }, `${n + 1}`),
    ]));
}

function spansOf([[start, end], ...more]) {
  return `${clock(start)} to ${clock(end)}${more.length ? ` and ${more.length} more` : ""}`;
}

function framesOf(video) {
  return html("div", { class: "frames" }, video.frames.map((frame, n) => html("figure", {},
    html("a", { href: frame.path }, html("img", { loading: "lazy", src: frame.path, alt: clock(frame.time) })),
    html("figcaption", {}, html("b", {}, `${n + 1}`), clock(frame.time),
      frame.spans && html("div", {}, spansOf(frame.spans))))));
}

function textOf(video) {
  if (video.windows.length) {
    const lines = video.windows.map(([start, text]) => html("p", {}, `${clock(start)}  ${text}`));
    return html("div", { class: "windows" }, lines);
  }
  if (video.caption) return html("p", { class: "caption" }, video.caption);
  return video.labels && html("div", { class: "labels" },
    video.labels.slice(0, SHOWN_LABELS).map(({ label, score }) => [
      html("progress", { value: score }), html("span", {}, score.toFixed(3)), html("span", {}, label),
    ]));
}

function cardOf(video) {
  const facts = [
    video.duration && clock(video.duration),
    (video.start || video.end) && `from ${clock(video.start ?? 0)}${video.end ? ` to ${clock(video.end)}` : ""}`,
    video.tokens && `${video.tokens_kept} of ${video.tokens} tokens`,
  ];
  return html("article", {},
    html("h2", {}, video.source, facts.map((fact) => fact && html("span", {}, fact))),
    video.error && html("p", { class: "error" }, `${video.error.kind}: ${video.error.message}`),
    textOf(video),
    (video.warnings ?? []).map((warning) => html("p", { class: "warning" }, warning)),
    video.frames && [framesOf(video), curveOf(video)],
    video.picture && html("img", { class: "picture", loading: "lazy", src: video.picture, alt: "Frames" }));
}

function show(wanted) {
  const pages = Math.max(1, Math.ceil(matches.length / PAGE_SIZE));
  page = Math.min(pages, Math.max(1, Math.floor(wanted) || 1));
  const cards = matches.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE).map(cardOf);
  byId("videos").replaceChildren(...(cards.length ? cards : [html("p", {}, "No video matches.")]));
  byId("page").value = page;
  byId("pages").textContent = `of ${pages}`;
  byId("previous").disabled = page === 1;
  byId("next").disabled = page === pages;
  const count = (field) => videos.filter((video) => video[field]).length;
  const found = matches.length < videos.length ? `${matches.length} of ` : "";
  byId("summary").textContent =
    `${found}${videos.length} videos; ${count("error")} failed, ${count("warnings")} with warnings`;
  scrollTo(0, 0);
}

function filter() {
  const words = comparable(byId("search").value).split(/\s+/);
  const failures = byId("failures").checked, warnings = byId("warnings").checked;
  matches = videos.filter((video, n) => words.every((word) => searchable[n].includes(word))
    && (!(failures || warnings) || (failures && video.error) || (warnings && video.warnings)));
  show(1);
}

byId("title").textContent = document.title = `vidsift ${settings.command}`;
for (const id of ["search", "failures", "warnings"]) byId(id).addEventListener("input", filter);
byId("page").addEventListener("change", () => show(byId("page").valueAsNumber));
byId("previous").addEventListener("click", () => show(page - 1));
byId("next").addEventListener("click", () => show(page + 1));
filter();
