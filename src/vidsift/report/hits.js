const { query, hits } = JSON.parse(byId("results").textContent);
// How Chromium and Firefox word a file that they could not read at all.
const NOT_FOUND = /MEDIA_ELEMENT_ERROR|Failed to open|Request failed|^404/;
const steps = new Steps("hash", render);
let shown, lastShown = 0;

const viewer = new Viewer({
  step: (by) => open(shown + by),
  moved: () => steps.keepTime(viewer.time, viewer.video.paused),
  closed() {
    byId("hits").querySelectorAll(".card")[lastShown].focus();
    steps.closePlayer();
  },
});

const open = (rank) => steps.openPlayer({ play: rank + 1 });

function render() {
  const rank = steps.view.play - 1, hit = hits[rank];
  if (hit && rank === shown) return;
  shown = hit && rank;
  if (!hit) return viewer.dialog.close();
  viewer.show(hit.source, hit, (lastShown = rank), rank < hits.length - 1);
  play(hit, steps.timeOr(hit.time), hit.plays, false);
}

// A browser plays few formats, so the saved clip is tried after the video itself.
function play(hit, time, [choice, ...others], wasFound) {
  if (!choice) return viewer.fail(whyNotPlayed(hit, wasFound));
  viewer.play(choice, time, hit.sound_only,
    (error) => play(hit, time, others, wasFound || !NOT_FOUND.test(error?.message ?? "")));
}

function whyNotPlayed(hit, wasFound) {
  if (hit.stale || hit.away) return MEANINGS[hit.stale ? "stale" : "away"];
  if (!hit.plays.length) return "A page cannot reach this video. Search again with --clips, and it will play the clips.";
  if (!wasFound) return `The video is missing: ${hit.source} has been moved or deleted, or cannot be reached.`;
  return "This browser cannot play the video's format. Search again with --clips, and it will play the clips.";
}

byId("query").textContent = query;
byId("summary").textContent = "vidsift search: the best hits first";
refill(byId("warning"), NOTHING_MATCHES_WELL).hidden = !hits.every((hit) => hit.weak);
const names = shortNames(hits.map((hit) => hit.source));
refill(byId("hits"), hitCardsOf(hits, names, (hit) => stillOf(hit.frame, hit.time, hit.sound_only), open)).after(legend());
render();
