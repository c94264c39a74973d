// The cards of hits, and the dialog that plays one. The saved page and the served one share them.
const MEANINGS = {
  seen: "The picture fits the query.",
  said: "The words are spoken.",
  written: "The words are on the screen.",
  weak: "Among the nearest, but probably not what you asked for.",
  stale: "The file has changed since it was indexed. Index it again.",
  away: "The file is not where it was indexed. Bring it back, or index it at its new place.",
  score: "How well a hit fits, from 0 to 1. For a text, under 0.5 is weak; for a picture, it is the likeness.",
};
const WORDS_BEFORE_MATCH = 40; // in letters, so that a card's few lines hold the match

const baseName = (source) => source.split(/[\\/]/).pop() || source;
const tagOf = (name) => html("span", { class: `tag ${name}`, title: MEANINGS[name] }, name);
const tagsOf = (hit) => [hit.match, ...["weak", "stale", "away"].filter((name) => hit[name])].map(tagOf);

function excerptOf({ words, highlights = [] }) {
  const letters = [...words], first = highlights[0]?.[0] ?? 0;
  if (first <= WORDS_BEFORE_MATCH) return marked(words, highlights);
  const space = letters.indexOf(" ", first - WORDS_BEFORE_MATCH);
  const cut = space >= 0 && space < first ? space + 1 : first - WORDS_BEFORE_MATCH;
  return ["… ", marked(letters.slice(cut).join(""), highlights.map(([from, to]) => [from - cut, to - cut]))];
}

function stillOf(picture, seconds) {
  return html("span", { class: "still" },
    !picture ? "No picture" : html("img", {
      loading: "lazy", src: picture, alt: "", onerror: (event) => event.target.replaceWith("No picture"),
    }),
    html("time", {}, clock(seconds, 0)));
}

function cardOf(source, still, details, onclick) {
  return html("li", {}, html("button", { class: "card", onclick }, still,
    html("span", { class: "about" },
      html("span", { class: "name", title: source }, baseName(source)), details)));
}

const lengthOf = (seconds) => (seconds < 120 ? `${Math.max(1, Math.round(seconds))} s` : `${Math.round(seconds / 60)} min`);

// The weak hits come last, and a line sets them apart.
function hitCardsOf(hits, pictureOf, open) {
  return hits.map((hit, rank) => [
    rank > 0 && hit.weak && !hits[rank - 1].weak
      && html("li", { class: "divider quiet", role: "none" }, "Weak hits: the next nearest, but probably not what you asked for"),
    hitCardOf(hit, pictureOf(hit), () => open(rank)),
  ]);
}

function hitCardOf(hit, picture, onclick) {
  return cardOf(hit.source, stillOf(picture, hit.time), [
    html("span", { class: "facts quiet" }, tagsOf(hit),
      html("span", {}, lengthOf(hit.end - hit.start)),
      html("span", { class: "score", title: MEANINGS.score }, `score ${hit.score.toFixed(3)}`)),
    hit.words && html("span", { class: "words", dir: "auto" }, excerptOf(hit)),
  ], onclick);
}

function legend(...moreKeys) {
  const keys = [["Space", "Pause or play."], ["N, P", "Play the next or the previous hit."], ...moreKeys];
  return html("details", { class: "legend quiet" }, html("summary", {}, "What the marks, the score and the keys mean"),
    html("dl", {}, Object.entries(MEANINGS).map(([name, meaning]) => [
      html("dt", {}, name === "score" ? name : tagOf(name)), html("dd", {}, meaning),
    ]), keys.map(([key, meaning]) => [html("dt", {}, html("kbd", {}, key)), html("dd", {}, meaning)])));
}

// `step` is called with -1 or 1 for the neighbouring hit, and `closed` when the user leaves.
class Viewer {
  constructor({ step, closed, more }) {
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
    this.dialog.onkeydown = (event) => {
      if (!event.ctrlKey && !event.metaKey && !event.altKey) byId(this.keys[event.key.toLowerCase()])?.click();
    };
    // After a click on a button, Space should pause, and not press that button again.
    this.dialog.onclick = (event) => void (event.detail && event.target.closest("button") && this.video.focus());
    this.dialog.onmousedown = (event) => event.target === this.dialog && this.dialog.close();
    this.dialog.onclose = () => {
      if (this.dialog.open) return; // It was opened again before the event came.
      this.stop();
      closed();
    };
    document.body.append(this.dialog);
  }

  // `hit` is number `rank` from 0 among `count`, or undefined for a video that is only watched.
  show(source, hit, rank, count) {
    this.stop();
    const places = (hit?.places?.length ? hit.places : [source]).join(", also at ");
    refill(byId("playing"), baseName(source), html("span", { class: "quiet" },
      [hit && `Hit ${rank + 1} of ${count}, ${clock(hit.start)} to ${clock(hit.end)}`, places !== baseName(source) && places]
        .filter(Boolean).join(" · ")));
    refill(byId("matched"), hit && [tagsOf(hit), hit.words ? marked(hit.words, hit.highlights) : MEANINGS[hit.weak ? "weak" : "seen"]]);
    byId("earlier").hidden = byId("later").hidden = !hit;
    byId("earlier").disabled = rank === 0;
    byId("later").disabled = rank === count - 1;
    byId("problem").hidden = true;
    this.video.hidden = false;
    if (!this.dialog.open) this.dialog.showModal();
    this.video.focus(); // Space then pauses, and the arrows seek.
  }

  // `failed` gets the browser's error, or null if it can play only the sound or cannot reach that time.
  play(url, time, failed) {
    const { video } = this;
    video.onerror = () => failed(video.error);
    // Files of old x264 versions decode only after their first frame, so the seek waits for it.
    // Without `preload="auto"`, Chromium would drop that decoder and seek with a new one.
    video.onloadeddata = () => (video.videoWidth && time <= video.duration ? this.seek(time) : failed(null));
    video.src = url;
  }

  seek(time) {
    this.video.currentTime = time + 0.001; // Rounding must not land on the frame before.
    this.video.play().catch(() => {}); // A browser may want a click first.
  }

  fail(message) {
    this.stop();
    if (document.activeElement === this.video) byId("close").focus();
    this.video.hidden = true;
    refill(byId("problem"), message).hidden = false;
  }

  stop() {
    this.video.onerror = this.video.onloadeddata = null;
    this.video.removeAttribute("src");
    this.video.load();
  }
}
