// Play a video that the browser cannot. The server converts the few seconds around the playhead,
// piece by piece, and they are joined here on the whole video's clock, so that seeking works as ever.
const PIECES_AHEAD = 2;

const nextEvent = (target, ...names) => new Promise((resolve) => {
  const listening = new AbortController();
  const heard = () => resolve(listening.abort());
  for (const name of names) target.addEventListener(name, heard, { signal: listening.signal });
});

async function playInPieces(viewer, { id, duration, has_picture }, time, signal) {
  const { video } = viewer, length = facts.pieceSeconds, count = Math.ceil(duration / length);
  const source = new (window.MediaSource ?? window.ManagedMediaSource)(), url = URL.createObjectURL(source);
  viewer.stop();
  video.disableRemotePlayback = true; // An iPhone opens the source only then.
  video.classList.toggle("sound", !has_picture);
  video.src = url;
  await nextEvent(source, "sourceopen");
  URL.revokeObjectURL(url);
  source.duration = duration;
  video.currentTime = time + 0.001; // It takes effect once the first piece is in.
  video.onloadeddata = () => viewer.resume();

  let buffer;
  const added = new Set();
  function isThere(number) { // The browser drops old pieces when it needs their room.
    const middle = (number * length + Math.min((number + 1) * length, duration)) / 2, ranges = buffer?.buffered;
    const holds = (_, n) => ranges.start(n) <= middle && middle <= ranges.end(n);
    return added.has(number) && (number === count - 1 && source.readyState === "ended" || Array.from(ranges, holds).includes(true));
  }

  while (!signal.aborted) {
    if (video.error) throw new Error("This browser cannot play the video, even converted.");
    const here = Math.min(count - 1, Math.floor((buffer ? video.currentTime : time) / length));
    const wanted = Array.from({ length: 1 + PIECES_AHEAD }, (_, n) => here + n).filter((n) => n < count);
    const number = wanted.find((each) => !isThere(each));
    if (number === undefined) {
      if (wanted.includes(count - 1) && source.readyState === "open") source.endOfStream();
      await nextEvent(video, "timeupdate", "seeking", "error", "emptied");
      continue;
    }
    const response = await ask(withFields(videoUrl(id, "piece"), { number }), { signal });
    const data = await response.arrayBuffer();
    buffer ??= source.addSourceBuffer(response.headers.get("Content-Type"));
    buffer.timestampOffset = number * length;
    buffer.appendBuffer(data);
    await nextEvent(buffer, "updateend");
    added.add(number);
    if (number === count - 1 && !video.error) source.endOfStream();
    if (!isThere(number)) throw new Error("This part of the video cannot be converted.");
  }
}
