// The cards of hits, and the dialog that plays one. The saved page and the served one share them.
const MEANINGS = {
  seen: "The picture fits the query.",
  said: "It is spoken.",
  written: "It is on the screen, or in the video's name, title or chapters.",
  weak: "Among the nearest, but probably not what you asked for.",
  stale: "The file has changed since it was indexed. Index it again.",
  away: "The file is not where it was indexed. Bring it back, or index it at its new place.",
  score: "How well a hit fits, from 0 to 1.",
};
const REASONS = { words: "its words", meaning: "its meaning", picture: "its picture", name: "the video's name", title: "the video's title", chapter: "a chapter" };
const NOTHING_MATCHES_WELL = "Nothing matches well.";
const WORDS_BEFORE_MATCH = 40; // in letters, so that a card's few lines hold the match

const baseName = (source) => source.split(/[\\/]/).pop() || source;

// Maps each path to as much of its end as tells it from the others.
function shortNames(paths) {
  const endsOf = (path) => path.split(/[\\/]/).map((_, n, parts) => parts.slice(-n - 1).join("/"));
  const distinct = [...new Set(paths)], counts = new Map();
  for (const end of distinct.flatMap(endsOf)) counts.set(end, (counts.get(end) ?? 0) + 1);
  return new Map(distinct.map((path) => [path, endsOf(path).find((end) => end && counts.get(end) === 1) ?? path]));
}

const reasonsOf = ({ why = [] }) => why.length > 0 && `by ${why.map((each) => REASONS[each] ?? each).join(" and ")}`;
const tagOf = (name) => html("span", { class: `tag ${name}`, title: MEANINGS[name] }, name);
const tagsOf = (hit) => [hit.match, ...["weak", "stale", "away"].filter((name) => hit[name])].map(tagOf);

function excerptOf({ words, highlights = [] }) {
  const letters = [...words], first = highlights[0]?.[0] ?? 0;
  if (first <= WORDS_BEFORE_MATCH) return marked(words, highlights);
  const space = letters.indexOf(" ", first - WORDS_BEFORE_MATCH);
  const cut = space >= 0 && space < first ? space + 1 : first - WORDS_BEFORE_MATCH;
  return ["… ", marked(letters.slice(cut).join(""), highlights.map(([from, to]) => [from - cut, to - cut]))];
}

function stillOf(picture, seconds, isSound = false) {
  return html("span", { class: "still" },
    isSound ? "♪ Sound only" : !picture ? "No picture" : html("img", {
      loading: "lazy", src: picture, alt: "", onerror: (event) => event.target.replaceWith("No picture"),
    }),
    html("time", {}, clock(seconds, 0)));
}

function cardOf(source, names, still, details, onclick) {
  const name = names.get(source), folder = name.slice(0, -baseName(name).length);
  return html("li", {}, html("button", { class: "card", onclick }, still,
    html("span", { class: "about" },
      html("span", { class: "name", title: source }, folder && html("span", { class: "quiet" }, folder), baseName(name)),
      details)));
}

const lengthOf = (seconds) => (seconds < 120 ? `${Math.max(1, Math.round(seconds))} s` : `${Math.round(seconds / 60)} min`);

// The weak hits come last, and a line sets them apart.
function hitCardsOf(hits, names, stillOfHit, open) {
  return hits.map((hit, rank) => [
    hit.weak && !hits[rank - 1]?.weak
      && html("li", { class: "divider quiet", role: "none" }, "Weak hits: the nearest, but probably not what you asked for"),
    cardOf(hit.source, names, stillOfHit(hit), [
      html("span", { class: "facts quiet" }, tagsOf(hit),
        html("span", {}, lengthOf(hit.end - hit.start)),
        html("span", { class: "score", title: MEANINGS.score }, `score ${hit.score.toFixed(2)}`)),
      hit.words && html("span", { class: "words", dir: "auto" }, excerptOf(hit)),
      reasonsOf(hit) && html("span", { class: "why quiet" }, `Found ${reasonsOf(hit)}`),
    ], () => open(rank)),
  ]);
}

function legend(...moreKeys) {
  const keys = [["Space", "Pause or play."], ["N, P", "Play the next or the previous hit."], ...moreKeys];
  return html("details", { class: "legend quiet" }, html("summary", {}, "What the marks, the score and the keys mean"),
    html("dl", {}, Object.entries(MEANINGS).map(([name, meaning]) => [
      html("dt", {}, name === "score" ? name : tagOf(name)), html("dd", {}, meaning),
    ]), keys.map(([key, meaning]) => [html("dt", {}, html("kbd", {}, key)), html("dd", {}, meaning)])));
}

// `step` is called with -1 or 1 for the neighbouring hit, `moved` as the playhead moves, and
// `closed` when the user leaves.
class Viewer {
  constructor({ step, moved, closed, more }) {
    this.video = html("video", { controls: "", playsinline: "", preload: "auto", tabindex: 0 });
    this.dialog = html("dialog", { "aria-labelledby": "playing" },
      html("div", { class: "bar" }, html("h2", { id: "playing" }),
        html("button", { id: "earlier", title: "Key: P", onclick: () => step(-1) }, "Previous hit"),
        html("button", { id: "later", title: "Key: N", onclick: () => step(1) }, "Next hit"),
        html("button", { id: "close", title: "Key: Escape", onclick: () => this.dialog.close() }, "Close")),
      html("div", { class: "stage" },
        html("div", { class: "screen" }, this.video,
          html("p", { id: "problem", class: "error", role: "alert", hidden: "" }),
          html("p", { id: "matched", dir: "auto" })),
        more));
    this.keys = { p: "earlier", n: "later" };
    document.addEventListener("keydown", (event) => this.dialog.open && this.press(event));
    // After a click on a button, Space should pause, and not press that button again.
    this.dialog.onclick = ({ detail, target }) => {
      if (detail && target.closest("button") && this.dialog.open) this.video.focus();
    };
    // A control of the browser's that was clicked keeps the focus, and hides all keys from the page.
    for (const name of ["play", "pause", "seeked", "volumechange", "ratechange", "fullscreenchange"]) {
      this.video.addEventListener(name, () => this.video.matches(":hover:focus-within") && this.video.focus());
    }
    this.video.ontimeupdate = this.video.onpause = () => this.video.readyState && this.hasStarted && moved();
    this.dialog.onmousedown = (event) => event.target === this.dialog && this.dialog.close();
    this.dialog.onclose = () => {
      if (this.dialog.open) return; // It was opened again before the event came.
      this.stop();
      closed();
    };
    document.body.append(this.dialog);
  }

  press(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key === " " && !event.target.matches("video, .bar button, .tools button")) {
      event.preventDefault();
      if (this.video.paused) this.resume();
      else this.video.pause();
    }
    byId(this.keys[event.key.toLowerCase()])?.click();
  }

  // `hit` is number `rank` from 0, or undefined for a video that is only watched.
  show(source, hit, rank, hasNext) {
    this.stop();
    const places = (hit?.places?.length ? hit.places : [source]).join(", also at ");
    refill(byId("playing"), baseName(source), html("span", { class: "quiet" }, [
      hit && `Hit ${rank + 1}, ${clock(hit.start)} to ${clock(hit.end)}`, hit && reasonsOf(hit), places !== baseName(source) && places,
    ].filter(Boolean).join(" · ")));
    refill(byId("matched"), hit && [tagsOf(hit), hit.words ? marked(hit.words, hit.highlights) : MEANINGS[hit.weak ? "weak" : "seen"]]);
    byId("earlier").hidden = byId("later").hidden = !hit;
    byId("earlier").disabled = rank === 0;
    byId("later").disabled = !hasNext;
    byId("problem").hidden = true;
    this.video.hidden = false;
    this.video.classList.remove("sound");
    if (!this.dialog.open) this.dialog.showModal();
    this.video.focus(); // Space then pauses, and the arrows seek.
  }

  // Times count from the video's first frame, and `origin` is that frame's on the browser's clock.
  get time() {
    return Math.max(0, this.video.currentTime - this.origin);
  }

  // `failed` gets the browser's error, or null if it can play only a video's sound or cannot reach that time.
  play({ url, first_frame_at, mp4_start }, time, isSound, failed) {
    const { video } = this;
    video.onerror = () => failed(video.error);
    // Files of old x264 versions decode only after their first frame, so the seek waits for it.
    // Without `preload="auto"`, Chromium would drop that decoder and seek with a new one.
    video.onloadeddata = () => {
      this.origin = first_frame_at - (video.currentTime < mp4_start / 2 ? mp4_start : 0);
      if ((isSound || video.videoWidth) && time + this.origin <= video.duration) this.seek(time);
      else failed(null);
    };
    video.classList.toggle("sound", isSound);
    video.src = url;
  }

  seek(time) {
    this.video.currentTime = Math.max(0, time + this.origin) + 0.001; // Rounding must not land on the frame before.
    this.resume();
  }

  resume() {
    this.hasStarted = true; // Until now, the playhead was not where the user asked.
    this.video.play().catch(() => {}); // A browser may want a click first.
  }

  fail(message) {
    this.stop();
    if (document.activeElement === this.video) byId("close").focus();
    this.video.hidden = true;
    refill(byId("problem"), message).hidden = false;
  }

  stop() {
    Object.assign(this, { hasStarted: false, origin: 0 });
    this.video.onerror = this.video.onloadeddata = null;
    this.video.removeAttribute("src");
    this.video.load();
  }
}
