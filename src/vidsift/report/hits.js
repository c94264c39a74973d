const { query, warning, hits } = JSON.parse(byId("results").textContent);
// How Chromium and Firefox word a file that they could not read at all.
const NOT_FOUND = /MEDIA_ELEMENT_ERROR|Failed to open|^404/;
let shown = 0;

const viewer = new Viewer({
  step: (by) => open(shown + by),
  closed: () => byId("hits").querySelectorAll(".card")[shown].focus(),
});

function open(rank) {
  const hit = hits[(shown = rank)];
  viewer.show(hit.source, hit, rank, hits.length);
  play(hit, hit.plays, false);
}

// A browser plays few formats, so the saved clip is tried after the video itself.
function play(hit, [choice, ...others], wasFound) {
  if (!choice) return viewer.fail(whyNotPlayed(hit, wasFound));
  viewer.play(choice.url, choice.time,
    (error) => play(hit, others, wasFound || !NOT_FOUND.test(error?.message ?? "")));
}

function whyNotPlayed(hit, wasFound) {
  if (hit.stale || hit.away) return MEANINGS[hit.stale ? "stale" : "away"];
  if (!hit.plays.length) return "A page cannot reach this video. Search again with --clips, and it will play the clips.";
  if (!wasFound) return `The video is missing: ${hit.source} has been moved or deleted, or cannot be reached.`;
  return "This browser cannot play the video's format. Search again with --clips, and it will play the clips.";
}

byId("query").textContent = query;
byId("summary").textContent = `vidsift search: ${counted(hits.length, "hit")}, the best first`;
refill(byId("warning"), warning).hidden = !warning;
refill(byId("hits"), hitCardsOf(hits, (hit) => hit.frame, open)).after(legend());
