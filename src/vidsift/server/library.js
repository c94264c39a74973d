// The address is the page's whole state. The controls change it, and `render` shows it.
const PAGE_SIZE = 24, TYPING_PAUSE_MS = 200, REFRESH_MS = 5000;
const SEARCH_FIELDS = ["q", "like", "in", "video", "top"];
const kind = byId("form").elements.kind;
let videos, listing, hits = [], shownSearch, shownPlay, searching, typingTimer, isTyping = false, lastRank;

const viewNow = () => Object.fromEntries(new URLSearchParams(location.search));
const isSearch = (view) => Boolean(view.q || view.like);
const countOf = (view) => Number(view.top) || PAGE_SIZE;

function go(changes, { replace = false, state = history.state } = {}) {
  const address = withFields("/", { ...viewNow(), ...changes }).replace(/\?$/, "");
  if (address !== location.pathname + location.search) history[replace ? "replaceState" : "pushState"](state, "", address);
  return render();
}

// One spell of typing is one step for Back.
function search(changes = {}, { byTyping = false } = {}) {
  clearTimeout(typingTimer);
  const q = byId("query").value.trim(), fields = { q, in: kind.value, video: byId("within").value };
  const before = location.search, replace = isTyping && !Object.keys(changes).length;
  go({ ...fields, like: !q && viewNow().like, top: "", play: "", t: "", hit: "", ...changes }, { replace, state: null });
  if (location.search !== before) scrollTo(0, 0);
  isTyping = byTyping && (isTyping || location.search !== before);
}

async function searchFor(picture) {
  try {
    if (picture.size > facts.maxUploadBytes) throw new Error(`A picture is limited to ${facts.maxUploadBytes / 1e6} MB.`);
    const { id } = await askJson("/api/pictures", { method: "POST", body: picture });
    byId("query").value = "";
    search({ like: id });
  } catch (error) {
    tell(error.message, "error");
  }
}

function tell(message, tone = "") {
  refill(byId("status"), message).className = tone;
}

async function render() {
  const view = viewNow(), fields = Object.fromEntries(SEARCH_FIELDS.map((name) => [name, view[name]]));
  showControls(view);
  if (shownSearch !== JSON.stringify(fields)) {
    shownSearch = JSON.stringify(fields);
    if (!view.play) showPlayer(view);
    if (!(await showCards(fields))) return;
  }
  showPlayer(viewNow());
}

function showControls(view) {
  if (byId("query").value.trim() !== (view.q ?? "") && !isTyping) byId("query").value = view.q ?? "";
  byId("query").placeholder = view.like ? "Frames like this picture" : "Search what is seen, said or written";
  for (const choice of kind) choice.checked = choice.value === (view.in ?? "");
  byId("kinds").disabled = Boolean(view.like);
  byId("within").value = view.video ?? "";
  byId("example").hidden = !view.like;
  if (view.like) byId("example").firstChild.src = `/api/pictures/${encodeURIComponent(view.like)}`;
  document.title = [view.q, facts.name, "vidsift"].filter(Boolean).join(" · ");
}

// Resolves to false if a later search took over.
async function showCards(fields) {
  searching?.abort();
  const { signal } = (searching = new AbortController());
  byId("cards").ariaBusy = true;
  try {
    const asked = { ...fields, in: !fields.like && fields.in, top: countOf(fields) };
    hits = isSearch(fields) ? await askJson(withFields("/api/search", asked), { signal }) : [];
    if (isSearch(fields)) showHits(fields);
    else showVideos(fields);
  } catch (error) {
    if (signal.aborted) return false;
    hits = [];
    shownSearch = null; // Enter tries again.
    replaceCards([], false);
    tell(error.message, "error");
  }
  byId("cards").ariaBusy = false;
  return true;
}

function showHits(view) {
  replaceCards(
    hitCardsOf(hits, (hit) => hit.thumbnail ?? thumbnailUrl(hit.video, hit.time), playHit),
    hits.length === countOf(view) && hits.length < facts.maxHits);
  const good = hits.filter((hit) => !hit.weak), inVideos = new Set(good.map((hit) => hit.video)).size;
  const weak = good.length < hits.length ? `, then ${counted(hits.length - good.length, "weak one")}` : "";
  if (good.length) tell(`${counted(good.length, "hit")} in ${counted(inVideos, "video")}, the best first${weak}`);
  else if (hits.length) tell(`Nothing matches well, and these are only the nearest hits. ${advice(view)}`, "warning");
  else tell(`Nothing was found. ${advice(view)}`);
}

function advice(view) {
  const lacksWords = (video) => (!view.video || video.id === view.video)
    && ((!video.has_speech && view.in !== "written") || (!video.has_text && view.in !== "said"));
  const unread = view.in === "seen" ? 0 : (videos ?? []).filter(lacksWords).length;
  if (unread) return `The words of ${counted(unread, "video")} are not all indexed: vidsift index adds them.`;
  return view.in || view.video ? "Try all kinds of match, and all videos." : "";
}

function showVideos(view) {
  const some = (videos ?? []).filter(({ id }) => !view.video || id === view.video);
  replaceCards(some.slice(0, countOf(view)).map(({ id, name, duration, state }, rank) =>
    cardOf(name, stillOf(thumbnailUrl(id, duration / 3), duration),
      state !== "ok" && html("span", { class: "facts" }, tagOf(state)), () => play({ play: id }, rank))),
    some.length > countOf(view));
  if (!videos) return;
  const seconds = some.reduce((sum, video) => sum + video.duration, 0);
  tell(!videos.length ? "This library is empty. Videos appear here as vidsift index adds them."
    : `${counted(some.length, "video")}, ${clock(seconds, 0)} in all. `
      + "Type, or drop a picture. A phrase in “quotes” must match exactly.");
}

function replaceCards(cards, hasMore) {
  const old = cardButtons(), isMore = document.activeElement === byId("more");
  const focused = isMore ? old.length : old.indexOf(document.activeElement);
  refill(byId("cards"), cards);
  byId("more").hidden = !hasMore;
  cardButtons()[focused]?.focus({ preventScroll: true });
}

const cardButtons = () => [...byId("cards").querySelectorAll(".card")];

function playHit(rank) {
  if (hits[rank]) play({ play: hits[rank].video, t: hits[rank].time, hit: hits[rank].match }, rank);
}

// Opening the player is one step for Back, however many hits it then goes through.
function play(fields, rank) {
  clearTimeout(typingTimer);
  isTyping = false;
  lastRank = rank;
  go(fields, viewNow().play ? { replace: true } : { state: { isAfterList: true } });
}

function showPlayer(view) {
  const wanted = view.play && JSON.stringify([view.play, view.t, view.hit]);
  if (wanted === shownPlay) return;
  shownPlay = wanted;
  if (!wanted) return watching.viewer.dialog.close();
  const time = Math.max(0, Number(view.t) || 0);
  const rank = hits.findIndex((hit) => hit.video === view.play && hit.time === time && hit.match === view.hit);
  const name = hits[rank]?.source ?? videos?.find(({ id }) => id === view.play)?.name ?? "";
  if (rank >= 0) lastRank = rank;
  watching.open(view.play, name, time, hits[rank], rank, hits.length);
}

function leavePlayer() {
  cardButtons()[lastRank]?.focus();
  if (!viewNow().play) return;
  if (history.state?.isAfterList) history.back();
  else go({ play: "", t: "", hit: "" }, { replace: true });
}

async function refresh() {
  const text = await ask("/api/videos").then((answer) => answer.text(), (error) => {
    tell(error.message, "error");
    return (listing = null);
  });
  if (text === listing) return;
  const isFirst = listing === undefined;
  videos = JSON.parse((listing = text)).sort((a, b) => a.name.localeCompare(b.name, undefined, { numeric: true }));
  const names = new Map();
  for (const { name } of videos) names.set(baseName(name), names.has(baseName(name)) ? null : baseName(name));
  refill(byId("within"), html("option", { value: "" }, "All videos"),
    videos.map(({ id, name }) => html("option", { value: id }, names.get(baseName(name)) ?? name)));
  byId("within").value = viewNow().video ?? "";
  if (isFirst && isSearch(viewNow())) return; // That search did not wait for the list.
  shownSearch = null;
  // The hits under an open player stay as they are, and so does a query that is being typed.
  if (!shownPlay && byId("query").value.trim() === (viewNow().q ?? "").trim()) await render();
}

// Listing looks at every file, so a large library is listed less often.
async function refreshForEver() {
  const start = performance.now();
  if (!document.hidden || !videos) await refresh();
  setTimeout(refreshForEver, Math.min(Math.max(REFRESH_MS, 10 * (performance.now() - start)), 12 * REFRESH_MS));
}

function moveAmongCards(event) {
  const cards = cardButtons(), here = cards.indexOf(event.target);
  const by = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -1, ArrowDown: 1 }[event.key];
  if (!by || event.altKey || event.metaKey) return;
  event.preventDefault();
  const onward = by > 0 ? cards.slice(here + 1) : cards.slice(0, here).reverse();
  const inColumn = onward.find((card) => card.offsetLeft === event.target.offsetLeft);
  const next = /Up|Down/.test(event.key) ? inColumn : onward[0];
  (next ?? (by < 0 ? byId("query") : onward.at(-1)))?.focus();
}

const watching = new Watching({
  step: (by) => playHit(lastRank + by),
  closed: leavePlayer,
  like: searchFor,
  narrow(id) {
    lastRank = undefined;
    search({ video: id });
    byId("query").focus();
  },
});

byId("library").textContent = facts.name;
byId("query").maxLength = facts.maxCharacters;
byId("query").value = viewNow().q ?? "";
byId("more").after(legend(
  ["I, O, S", "Start a clip at the playhead, end it there, save it."],
  ["/", "Go to the search box. The arrows lead from there through the hits."]));
byId("form").onsubmit = (event) => (event.preventDefault(), search());
byId("query").oninput = () => {
  clearTimeout(typingTimer);
  typingTimer = setTimeout(() => search({}, { byTyping: true }), TYPING_PAUSE_MS);
};
byId("query").onkeydown = (event) => {
  if (event.key === "ArrowDown" && !event.isComposing) cardButtons()[0]?.focus(event.preventDefault());
};
byId("query").onblur = () => (isTyping = false);
byId("kinds").onchange = byId("within").onchange = () => search();
byId("example").onclick = () => (search({ like: "" }), byId("query").focus());
byId("more").onclick = () => go({ top: countOf(viewNow()) + PAGE_SIZE }, { replace: true });
byId("cards").onkeydown = moveAmongCards;
byId("choose").onclick = () => byId("file").click();
byId("file").onchange = ({ target }) => target.files.length && searchFor(target.files[0]).then(() => (target.value = ""));
document.onpaste = ({ clipboardData }) => void (clipboardData.files.length && searchFor(clipboardData.files[0]));
document.ondragover = (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  byId("dropping").hidden = false;
};
document.ondragleave = (event) => void (byId("dropping").hidden ||= !event.relatedTarget);
document.ondrop = (event) => {
  byId("dropping").hidden = true;
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  searchFor(event.dataTransfer.files[0]);
};
document.onkeydown = (event) => {
  if (event.key !== "/" || event.target === byId("query") || shownPlay) return;
  event.preventDefault();
  byId("query").focus();
  byId("query").select();
};
onpopstate = () => {
  clearTimeout(typingTimer);
  isTyping = false;
  render();
};
if (isSearch(viewNow())) render();
refreshForEver();
