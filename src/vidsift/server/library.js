// The controls change the address, and `render` shows it.
const PAGE_SIZE = 24, TYPING_PAUSE_MS = 200, REFRESH_MS = 5000;
const SEARCH_FIELDS = ["q", "like", "in", "video", "top"];
const NO_PLAYER = { play: "", hit: "", at: "", t: "" }; // `at` is the hit's time, and `t` the playhead's.
const kind = byId("form").elements.kind, steps = new Steps("search", render);
let videos, listing, hits = [], shownSearch, shownPlay, searching, lastRank;

const isSearch = (view) => Boolean(view.q || view.like);
const countOf = (view) => Number(view.top) || PAGE_SIZE;
const videoOf = (id) => videos?.find((video) => video.id === id);
const namesNow = () => shortNames([...(videos ?? []).map(({ name }) => name), ...hits.map(({ source }) => source)]);

// A picture can only be seen, so a search for one has no kind to choose or to pass on.
function searchFields(changes = {}) {
  const q = byId("query").value.trim(), like = changes.like ?? (!q && steps.view.like);
  const chosen = { q, like, in: !like && !steps.view.like && kind.value, video: byId("within").value };
  return { ...chosen, top: "", ...NO_PLAYER, ...changes };
}

function search(changes) {
  if (changes) steps.endTyping();
  steps.search(searchFields(changes));
}

const showMore = () => steps.go({ top: countOf(steps.view) + PAGE_SIZE }, { replace: true });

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
  const view = steps.view, fields = Object.fromEntries(SEARCH_FIELDS.map((name) => [name, view[name]]));
  showControls(view);
  if (shownSearch !== JSON.stringify(fields)) {
    shownSearch = JSON.stringify(fields);
    if (!view.play) showPlayer(view);
    if (!(await showCards(fields))) return;
  }
  showPlayer(steps.view);
}

function showControls(view) {
  if (byId("query").value.trim() !== (view.q ?? "") && !steps.isTyping) byId("query").value = view.q ?? "";
  byId("query").placeholder = view.like ? "Frames like this picture" : "Search what is seen, said or written";
  for (const choice of kind) choice.checked = choice.value === (view.like ? "seen" : view.in ?? "");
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
  const names = namesNow(), isFull = hits.length === countOf(view);
  const stillOfHit = (hit) => stillOf(hit.thumbnail ?? thumbnailUrl(hit.video, hit.time), hit.time, hit.sound_only);
  replaceCards(hitCardsOf(hits, names, stillOfHit, playHit), isFull && hits.length < facts.maxHits);
  const good = hits.filter((hit) => !hit.weak), only = names.get(videoOf(view.video)?.name);
  if (!hits.length) return tell(`Nothing was found. ${advice(view)}`, "notice");
  if (!good.length) return tell(`${NOTHING_MATCHES_WELL} ${advice(view)}`, "notice");
  // The good hits can be counted only where the list shows their end.
  if (isFull && good.length === hits.length) return tell(`The best hits first${only ? `, in ${only}` : ""}`);
  tell(`${counted(good.length, "good hit")} in ${only ?? counted(new Set(good.map((hit) => hit.video)).size, "video")}`);
}

function advice(view) {
  const lacksWords = (video) => (!view.video || video.id === view.video)
    && ((!video.has_speech && view.in !== "written") || (!video.has_text && view.in !== "said"));
  const unread = view.in === "seen" || view.like ? 0 : (videos ?? []).filter(lacksWords).length;
  if (unread) return `The words of ${counted(unread, "video")} are not all indexed: vidsift index adds them.`;
  return view.in || view.video ? "Try all kinds of match, and all videos." : "";
}

function showVideos(view) {
  const some = (videos ?? []).filter(({ id }) => !view.video || id === view.video);
  const names = namesNow();
  replaceCards(some.slice(0, countOf(view)).map(({ id, name, duration, state, has_picture }, rank) =>
    cardOf(name, names, stillOf(thumbnailUrl(id, duration / 3), duration, !has_picture),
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

async function playHit(rank) {
  if (rank === hits.length && !byId("more").hidden) await showMore();
  if (hits[rank]) play({ play: hits[rank].video, hit: hits[rank].match, at: hits[rank].time }, rank);
}

function play(fields, rank) {
  lastRank = rank;
  steps.openPlayer({ ...NO_PLAYER, ...fields });
}

function showPlayer(view) {
  const wanted = view.play && JSON.stringify([view.play, view.hit, view.at]);
  if (wanted === shownPlay) return;
  shownPlay = wanted;
  if (!wanted) return watching.viewer.dialog.close();
  const at = Math.max(0, Number(view.at ?? view.t) || 0);
  const rank = hits.findIndex((hit) => hit.video === view.play && hit.time === at && hit.match === view.hit);
  const name = hits[rank]?.source ?? videoOf(view.play)?.name ?? "";
  if (rank >= 0) lastRank = rank;
  watching.open(view.play, name, steps.timeOr(at), hits[rank], rank, rank < hits.length - 1 || !byId("more").hidden);
}

function leavePlayer() {
  // The dialog says that it has closed only later, and the user may be typing by then.
  if (document.activeElement !== byId("query")) cardButtons()[lastRank]?.focus();
  steps.closePlayer(NO_PLAYER);
}

async function refresh() {
  const text = await ask("/api/videos").then((answer) => answer.text(), (error) => {
    tell(error.message, "error");
    return (listing = null);
  });
  if (text === listing) return;
  const isFirst = listing === undefined;
  videos = JSON.parse((listing = text)).sort((a, b) => a.name.localeCompare(b.name, undefined, { numeric: true }));
  const names = namesNow();
  refill(byId("within"), html("option", { value: "" }, "All videos"),
    videos.map(({ id, name }) => html("option", { value: id }, names.get(name))));
  byId("within").value = steps.view.video ?? "";
  // The first search did not wait for the list, which tells what names are alike.
  if (isFirst && isSearch(steps.view)) return void (hits.length && showHits(steps.view));
  shownSearch = null;
  // The hits under an open player stay as they are, and so does a query that is being typed.
  if (!shownPlay && byId("query").value.trim() === (steps.view.q ?? "").trim()) await render();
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
  moved: (time, isPaused) => steps.keepTime(time, isPaused),
  closed: leavePlayer,
  shortName: (name) => namesNow().get(name) ?? name,
  like: searchFor,
  narrow(id) {
    search({ video: id });
    byId("query").focus();
    byId("query").select();
  },
});

byId("library").textContent = facts.name;
byId("query").maxLength = facts.maxCharacters;
byId("query").value = steps.view.q ?? "";
byId("more").after(legend(
  ["I, O, S", "Start a clip at the playhead, end it there, save it."],
  ["/", "Go to the search box. The arrows lead from there through the hits."]));
byId("form").onsubmit = (event) => (event.preventDefault(), search());
steps.followTyping(byId("query"), TYPING_PAUSE_MS, searchFields);
byId("query").onkeydown = (event) => {
  if (event.key === "ArrowDown" && !event.isComposing) cardButtons()[0]?.focus(event.preventDefault());
};
byId("kinds").onchange = byId("within").onchange = () => search({});
byId("example").onclick = () => (search({ like: "" }), byId("query").focus());
byId("more").onclick = showMore;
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
if (isSearch(steps.view)) render();
refreshForEver();
