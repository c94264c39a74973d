const PAGE_SIZE = 25, SHOWN_LABELS = 5, SHOWN_FRAMES = 40, SHOWN_LINES = 8, SHOWN_NOTES = 3;
const ORIGINS = { subtitle_file: "speech from a subtitle file", subtitle_track: "speech from a subtitle track", recognised: "recognised speech" };
const { settings, videos } = JSON.parse(byId("results").textContent);

// Case and accents do not count.
const comparable = (text) => text.toUpperCase().toLowerCase().normalize("NFKD")
  .replace(/[\u0300-\u036f]/g, "").replaceAll("ς", "σ");
const wordsOfNote = (note) => `${note.text ?? ""}\n${note.speech ?? ""}`;
const searchable = videos.map((video) => comparable([
  video.source, video.caption, video.labels?.[0].label, video.error?.kind, video.error?.message,
  video.warnings, video.lines.map(([, text]) => text), video.pages?.map(wordsOfNote),
].flat().join("\n")));
let words = [], page = 1, unfolded = new Set();

function highlighted(text) {
  if (!words.length) return text;
  const letters = [...text].map(comparable), whole = letters.join("");
  const letterAt = letters.flatMap((letter, n) => Array(letter.length).fill(n)), ranges = [];
  for (const word of words) {
    for (let at = whole.indexOf(word); at >= 0; at = whole.indexOf(word, at + word.length)) {
      ranges.push([letterAt[at], letterAt[at + word.length - 1] + 1]);
    }
  }
  return marked(text, ranges);
}

// Show the first `count` items, and the others on demand. `draw` makes the elements of some.
function folded(key, items, count, noun, draw) {
  if (items.length <= count + 1) return draw(items);
  const rest = html("details", { open: unfolded.has(key) && "" },
    html("summary", {}, `${items.length - count} more ${noun}s`));
  const fillOnce = () => rest.open && rest.children.length === 1 && fill(rest, {}, [draw(items.slice(count))]);
  rest.ontoggle = () => {
    fillOnce();
    unfolded[rest.open ? "add" : "delete"](key);
    history.replaceState([...unfolded], "");
  };
  fillOnce();
  return [draw(items.slice(0, count)), rest];
}

// While searching, the parts that hold all of the words, or else any, stand for the whole.
function foldedMatches(key, items, textOf, count, noun, draw) {
  const texts = words.length ? items.map((item) => comparable(textOf(item))) : [];
  const found = ["every", "some"]
    .map((which) => items.filter((_, n) => texts[n] && words[which]((word) => texts[n].includes(word))))
    .find((some) => some.length);
  return [
    found && html("p", { class: "quiet" }, `Found in ${found.length} of ${counted(items.length, noun)}`),
    folded(key, found ?? items, count, noun, (some) => some.map(draw)),
  ];
}

function spansOf(spans, time) {
  const [start, end] = spans.findLast(([from]) => from <= time) ?? spans[0];
  return `${clock(start)} to ${clock(end)}${spans.length > 1 ? ` and ${spans.length - 1} more` : ""}`;
}

// A frame's shape is known only once it has loaded. The others of its video then take it too.
function takeShape({ target }) {
  target.closest("article")?.style.setProperty("--shape", Math.max(0.75, target.naturalWidth / target.naturalHeight));
}

function figureOf({ path, time, spans }, n) {
  return html("figure", {},
    path && html("a", { href: path }, html("img", { loading: "lazy", src: path, onload: takeShape, alt: `The frame at ${clock(time)}` })),
    html("figcaption", {}, html("b", {}, `${n + 1}`), clock(time), spans?.length && html("div", {}, spansOf(spans, time))));
}

function framesOf({ frames }, key) {
  return folded(`frames ${key}`, [...frames.entries()], SHOWN_FRAMES, "frame",
    (some) => html("div", { class: "frames" }, some.map(([n, frame]) => figureOf(frame, n))));
}

function notesOf({ pages }, key) {
  return foldedMatches(`notes ${key}`, [...pages.entries()], ([, note]) => wordsOfNote(note), SHOWN_NOTES, "page",
    ([n, note]) => html("div", { class: "note" }, figureOf(note, n), html("div", {},
      note.text && html("p", { class: "printed", dir: "auto", title: "On the screen" }, highlighted(note.text)),
      note.speech && html("p", { dir: "auto" }, highlighted(note.speech)))));
}

function resultOf(video, key) {
  if (video.pages) return notesOf(video, key);
  if (video.lines.length) {
    return foldedMatches(`lines ${key}`, video.lines, ([, text]) => text, SHOWN_LINES, "line",
      ([start, text]) => html("p", { class: "line" },
        html("time", {}, clock(start, 0)), html("span", { dir: "auto" }, highlighted(text))));
  }
  if (video.caption) return html("p", { class: "caption", dir: "auto" }, highlighted(video.caption));
  if (settings.command === "transcribe" && !video.error) return html("p", { class: "quiet" }, "No speech was found.");
  return video.labels && html("div", { class: "labels" },
    video.labels.slice(0, SHOWN_LABELS).map(({ label, score }) => [
      html("progress", { value: score, "aria-label": "Probability" }),
      html("span", {}, `${(100 * score).toFixed(1)}%`), html("span", {}, highlighted(label)),
    ]));
}

function cardOf(key) {
  const video = videos[key], facts = [
    video.duration && clock(video.duration),
    (video.start || video.end) && `from ${clock(video.start ?? 0)}${video.end ? ` to ${clock(video.end)}` : ""}`,
    video.frames && counted(video.frames.length, "frame"),
    video.pages && counted(video.pages.length, "page"),
    video.tokens && `${video.tokens_kept} of ${video.tokens} tokens`,
    ORIGINS[video.origin] && `${ORIGINS[video.origin]}${video.language ? ` (${video.language})` : ""}`,
  ];
  return html("article", {},
    html("h2", {}, highlighted(video.source), facts.map((fact) => fact && html("span", { class: "quiet" }, fact))),
    video.error && html("p", { class: "error" }, "Failed: ", highlighted(video.error.message)),
    resultOf(video, key),
    (video.warnings ?? []).map((warning) => html("p", { class: "warning" }, highlighted(warning))),
    video.frames && [framesOf(video, key), curveOf(video, settings)],
    video.picture && html("img", { class: "picture", loading: "lazy", src: video.picture, alt: "The frames that the model saw" }));
}

function show(wanted) {
  words = comparable(byId("search").value).split(/\s+/).filter(Boolean);
  const failures = byId("failures").checked, warnings = byId("warnings").checked;
  const matches = [...videos.keys()].filter((n) => words.every((word) => searchable[n].includes(word))
    && (!(failures || warnings) || (failures && videos[n].error) || (warnings && videos[n].warnings)));
  const pages = Math.max(1, Math.ceil(matches.length / PAGE_SIZE));
  page = Math.min(pages, Math.max(1, Math.floor(wanted) || 1));
  const shown = matches.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE);
  refill(byId("videos"), shown.length ? shown.map(cardOf) : html("p", {}, "No video matches."));
  byId("legend").hidden = !shown.some((n) => videos[n].frames && videos[n].curve.length);
  byId("page").value = page;
  byId("pages").textContent = `of ${pages}`;
  byId("previous").disabled = page === 1;
  byId("next").disabled = page === pages;
  const count = (field) => videos.filter((video) => video[field]).length;
  const found = matches.length < videos.length ? `${matches.length} of ` : "";
  byId("summary").textContent =
    `${found}${counted(videos.length, "video")}; ${count("error")} failed, ${count("warnings")} with warnings`;
}

// Back from a large frame, and a reload, both return to the same view.
function render() {
  const { view } = steps;
  if (byId("search").value !== (view.search ?? "")) byId("search").value = view.search ?? "";
  for (const id of ["failures", "warnings"]) byId(id).checked = Boolean(view[id]);
  unfolded = new Set(history.state);
  show(Number(view.page));
}

const steps = new Steps("hash", render);
const filters = () =>
  ({ search: byId("search").value, failures: byId("failures").checked, warnings: byId("warnings").checked, page: "" });
const turnTo = (wanted) => steps.search({ page: wanted > 1 && wanted });

byId("title").textContent = document.title = `vidsift ${settings.command}`;
byId("paging").hidden = videos.length <= PAGE_SIZE;
steps.followTyping(byId("search"), 0, filters);
byId("failures").oninput = byId("warnings").oninput = () => steps.search(filters());
byId("page").onchange = () => turnTo(byId("page").valueAsNumber);
byId("previous").onclick = () => turnTo(page - 1);
byId("next").onclick = () => turnTo(page + 1);
// Firefox leaves a link half hidden when Tab reaches it.
document.onkeyup = ({ key, target }) => void (key === "Tab" && target.scrollIntoView({ block: "nearest" }));
render();
