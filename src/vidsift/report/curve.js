// Across, places are percentages, so that the dots and the labels keep their size at any width.
const CURVE_TOP = 22, CURVE_HEIGHT = 42, AXIS = 70;
const NUMBER_WIDTH = 1.7, NUMBER_WIDTH_ON_A_PHONE = 5.5; // in percent

function curveOf(video, settings) {
  const picks = video.frames.map((frame) => [frame.time, frame.score]);
  const points = [...video.curve, ...picks].sort((a, b) => a[0] - b[0]);
  const start = Math.min(video.start ?? settings.start ?? 0, points[0][0]);
  const end = Math.min(video.end ?? settings.end ?? Infinity, video.duration);
  const scores = points.map(([, score]) => score ?? 0);
  const low = Math.min(...scores), spread = Math.max(...scores) - low;
  const x = (time) => (100 * (time - start)) / (end - start || 1);
  const y = (score) => CURVE_TOP + (spread ? 1 - ((score ?? low) - low) / spread : 1) * CURVE_HEIGHT;

  let lastNumber = -Infinity, lastOnAPhone = -Infinity;
  function numberOf([time, score], n) {
    if (x(time) - lastNumber < NUMBER_WIDTH) return null;
    const isCrowded = x(time) - lastOnAPhone < NUMBER_WIDTH_ON_A_PHONE;
    lastNumber = x(time);
    if (!isCrowded) lastOnAPhone = lastNumber;
    const place = { x: `${x(time)}%`, y: y(score) - 8, "text-anchor": "middle" };
    return svg("text", { class: isCrowded ? "number crowded" : "number", ...place }, `${n + 1}`);
  }

  return svg("svg", { class: "curve", role: "img", "aria-label": "The frames' scores over time" },
    svg("line", { x1: 0, x2: "100%", y1: AXIS, y2: AXIS }),
    ["start", "middle", "end"].map((anchor, n) => svg("text",
      { x: `${50 * n}%`, y: AXIS + 15, "text-anchor": anchor }, clock(start + (n * (end - start)) / 2))),
    video.curve.length && svg("svg", { viewBox: `0 0 100 ${AXIS}`, height: AXIS, preserveAspectRatio: "none" },
      svg("polyline", { points: points.map(([time, score]) => `${x(time)},${y(score)}`).join(" ") })),
    picks.map(([time, score]) => svg("circle", { cx: `${x(time)}%`, cy: y(score), r: 4 })),
    picks.map(numberOf));
}
