// The dialog that plays an indexed video beside its speech and its pages, and cuts clips from it.
const USUAL_CLIP = 10; // seconds, where no hit says how long
const LATEST_START = 0.5; // If a file's clock starts later, the player's would differ from the hits'.

class Watching {
  // `narrow` gets the id of the video to search in, and `like` a picture to search for.
  constructor({ step, moved, closed, shortName, narrow, like }) {
    this.cues = new MomentList("cues", (time) => this.goTo(time));
    this.pages = new MomentList("pages", (time) => this.goTo(time));
    this.downloads = new Downloads();
    const button = (id, title, onclick, label) => html("button", { id, title, onclick }, label);
    const save = (part, fields, what) =>
      this.downloads.save(withFields(videoUrl(this.video.id, part), fields), `${what} of ${shortName(this.video.name)}`);
    this.viewer = new Viewer({
      step,
      moved: () => {
        this.follow(this.time);
        moved(this.time, this.viewer.video.paused);
      },
      closed: () => {
        this.session?.abort();
        document.body.append(this.downloads.list);
        closed();
      },
      more: [
        html("div", { class: "tools" },
          button("from", "Start the clip at the playhead. Key: I", () => this.startClip(this.time)),
          button("to", "End the clip at the playhead. Key: O", () => this.endClip(this.time)),
          button("save", "Key: S", () => save("clip", this.clip, `the clip ${clock(this.clip.start)} to ${clock(this.clip.end)}`), "Save clip"),
          html("span", { id: "note", class: "quiet", role: "status" }),
          button("like", null, () => this.frame().then(like), "Find similar frames"),
          button("narrow", null, () => narrow(this.video.id), "Search this video"),
          html("span", { class: "notes quiet" }, "Notes",
            button("pdf", "Download the pages with their text and speech", () => save("notes", { format: "pdf" }, "the PDF notes"), "PDF"),
            button("markdown", "Download a ZIP file with the notes and their pictures", () => save("notes", { format: "md" }, "the Markdown notes"), "Markdown"))),
        html("section", { class: "pages" }, html("h3", { id: "page-count" }), this.pages.list),
        html("section", { class: "speech", hidden: "" }, html("h3", {}, "Speech"), this.cues.list),
      ],
    });
    Object.assign(this.viewer.keys, { i: "from", o: "to", s: "save" });
  }

  get time() {
    const { readyState, currentTime } = this.viewer.video;
    return readyState > 1 || currentTime ? this.viewer.time : this.wantedTime;
  }

  async open(id, name, time, hit, rank, hasNext) {
    this.session?.abort();
    const { signal } = (this.session = new AbortController());
    this.wantedTime = time;
    this.viewer.show(name, hit, rank, hasNext);
    this.viewer.dialog.append(this.downloads.list); // A modal dialog covers all else.
    this.enable(false);
    byId("note").textContent = "";
    this.setClip(hit?.start ?? time, hit?.end ?? time + USUAL_CLIP);
    if (this.video?.id !== id) for (const list of [this.cues, this.pages]) list.show([]);
    try {
      const video = (this.video = await askJson(videoUrl(id), { signal }));
      this.setClip(this.clip.start, Math.min(this.clip.end, video.duration));
      this.list(video, hit);
      this.follow(time);
      byId("narrow").disabled = false;
      if (video.state !== "ok") return this.viewer.fail(MEANINGS[video.state]);
      this.enable(true);
      byId("like").disabled = !video.has_picture;
      await this.play(video, signal);
    } catch (error) {
      if (signal.aborted) return;
      this.viewer.fail(error.message);
      byId("like").disabled = true;
    }
  }

  async play(video, signal) {
    const { viewer } = this;
    if (video.media_type && viewer.video.canPlayType(video.media_type) && video.first_frame_at < LATEST_START) {
      const file = { ...video, url: videoUrl(video.id, "file") };
      await new Promise((failed) => viewer.play(file, this.wantedTime, !video.has_picture, failed));
      signal.throwIfAborted();
      this.wantedTime = this.time;
    }
    byId("note").textContent = "Converted for this browser as it plays";
    await playInPieces(viewer, video, this.wantedTime, signal);
  }

  list({ id, pages, cues }, hit) {
    const isHit = ({ start, end }) => hit?.match === "said" && start < hit.end && hit.start < end;
    this.cues.show(cues.map((cue, n) => [[[cue.start, cue.end]], [
      html("time", {}, clock(cue.start, 0)),
      html("span", { dir: "auto" },
        cue.speaker && cue.speaker !== cues[n - 1]?.speaker && html("span", { class: "speaker" }, `${cue.speaker}: `),
        isHit(cue) ? html("b", {}, cue.text) : cue.text),
    ]]));
    this.cues.list.parentNode.hidden = !cues.length;
    const firstWords = (spans) => cues.find(({ start, end }) => spans.some(([from, to]) => from <= (start + end) / 2 && (start + end) / 2 < to))?.text;
    this.pages.show(pages.map(({ time, spans, title: printed }) => {
      const title = printed || firstWords(spans);
      return [spans, [stillOf(thumbnailUrl(id, time), spans[0][0]), title && html("span", { class: "title", dir: "auto", title }, title)]];
    }));
    this.pages.list.parentNode.hidden = !pages.length;
    byId("page-count").textContent = counted(pages.length, "page");
  }

  follow(time) {
    for (const list of [this.cues, this.pages]) list.follow(time);
  }

  goTo(time) {
    this.wantedTime = time;
    if (!this.viewer.video.hidden) this.viewer.seek(time);
    this.follow(time);
  }

  enable(isOn) {
    for (const id of ["from", "to", "save", "like", "narrow", "pdf", "markdown"]) byId(id).disabled = !isOn;
  }

  startClip(time) {
    this.setClip(time, time < this.clip.end ? this.clip.end : Math.min(time + USUAL_CLIP, this.video.duration));
  }

  endClip(time) {
    this.setClip(time > this.clip.start ? this.clip.start : Math.max(0, time - USUAL_CLIP), time);
  }

  setClip(start, end) {
    this.clip = { start, end };
    byId("from").textContent = `In ${clock(start)}`;
    byId("to").textContent = `Out ${clock(end)}`;
  }

  frame() {
    const { video } = this.viewer, scale = Math.min(1, 640 / (video.videoWidth || 1));
    if (video.readyState < 2) return ask(thumbnailUrl(this.video.id, this.time)).then((answer) => answer.blob());
    const canvas = html("canvas", { width: Math.round(video.videoWidth * scale), height: Math.round(video.videoHeight * scale) });
    canvas.getContext("2d").drawImage(video, 0, 0, canvas.width, canvas.height);
    return new Promise((resolve) => canvas.toBlob(resolve));
  }
}
