const { query, warning, hits } = JSON.parse(byId("results").textContent);
const player = document.querySelector("video");

// A browser plays few formats, so the saved clip is tried after the video itself.
function play(hit, [choice, ...others]) {
  byId("player").hidden = false;
  byId("playing").replaceChildren(hit.source, html("span", {}, clock(hit.time)));
  byId("problem").textContent = choice ? ""
    : "This browser cannot open the video. Search again with --clips, and it will play the clips.";
  player.hidden = !choice;
  player.onerror = choice && (() => play(hit, others));
  if (!choice) return player.pause();
  player.onloadedmetadata = () => {
    if (!player.videoWidth) return play(hit, others);  // It can play only the sound.
    player.currentTime = choice.time + 0.001;  // Rounding must not land on the frame before.
    player.play().catch(() => {});
  };
  player.src = choice.url;
}

function figureOf(hit, n) {
  const picture = hit.frame ? html("img", { loading: "lazy", src: hit.frame, alt: "" }) : "No picture";
  const button = html("button", { "aria-label": `Play ${hit.source} from ${clock(hit.time)}` }, picture);
  button.addEventListener("click", () => {
    for (const each of byId("hits").querySelectorAll("button")) each.ariaPressed = each === button;
    play(hit, hit.plays);
    byId("player").scrollIntoView({ block: "nearest" });
  });
  return html("figure", {}, button, html("figcaption", {},
    html("div", { class: "name" }, html("b", {}, `${n + 1}`), hit.source),
    `${clock(hit.time)}, in ${clock(hit.start)} to ${clock(hit.end)}`,
    html("div", {}, `score ${hit.score.toFixed(3)}`, hit.weak && ", weak")));
}

byId("query").textContent = query;
byId("summary").textContent = `vidsift search: ${hits.length} hit${hits.length === 1 ? "" : "s"}`;
byId("warning").textContent = warning;
byId("hits").replaceChildren(...hits.map(figureOf));
