// The dialog that plays an indexed video beside its speech and its scenes, and cuts clips from it.
const USUAL_CLIP = 10; // seconds, where no hit says how long
const LATEST_START = 0.5; // If a file's clock starts later, the player's would differ from the hits'.

// A list of moments. It follows the playhead, and is one stop for Tab, with arrow keys inside.
class MomentList {
  constructor(id, chosen) {
    this.list = html("ol", { id, onkeydown: (event) => this.move(event) });
    this.chosen = chosen;
    this.show([]);
  }

  // Each moment is its start and its content.
  show(moments) {
    this.starts = moments.map(([start]) => start);
    this.buttons = moments.map(([start, content], n) =>
      html("button", { tabindex: n ? -1 : 0, onclick: () => this.chosen(start) }, content));
    this.current = null;
    refill(this.list, this.buttons.map((button) => html("li", {}, button)));
  }

  follow(time) {
    const { list } = this, now = this.buttons[this.starts.findLastIndex((start) => start <= time + 0.01)];
    if (!now || now === this.current) return;
    const isFirst = !this.current;
    this.current?.removeAttribute("aria-current");
    (this.current ?? this.buttons[0]).tabIndex = -1;
    (this.current = now).setAttribute("aria-current", "true");
    now.tabIndex = 0;
    if (!isFirst && list.matches(":hover, :has(:focus-visible)")) return; // The user is reading there.
    list.scrollTo({
      top: now.offsetTop - list.clientHeight / 3, left: now.offsetLeft - list.clientWidth / 3,
      behavior: isFirst || matchMedia("(prefers-reduced-motion)").matches ? "instant" : "smooth",
    });
  }

  move(event) {
    const by = { ArrowUp: -1, ArrowLeft: -1, ArrowDown: 1, ArrowRight: 1, Home: -Infinity, End: Infinity }[event.key];
    if (!by || event.altKey) return;
    event.preventDefault();
    const next = this.buttons.indexOf(event.target) + by;
    this.buttons[Math.max(0, Math.min(this.buttons.length - 1, next))]?.focus();
  }
}

class Watching {
  // `narrow` gets the id of the video to search in, and `like` a picture to search for.
  constructor({ step, closed, narrow, like }) {
    this.cues = new MomentList("cues", (time) => this.goTo(time));
    this.scenes = new MomentList("scenes", (time) => this.goTo(time));
    const button = (id, title, onclick, label) => html("button", { id, title, onclick }, label);
    this.viewer = new Viewer({
      step,
      closed: () => (this.session?.abort(), closed()),
      more: [
        html("div", { class: "tools" },
          button("from", "Start the clip at the playhead. Key: I", () => this.startClip(this.time)),
          button("to", "End the clip at the playhead. Key: O", () => this.endClip(this.time)),
          button("save", "Key: S", () => this.save(), "Save clip"),
          html("span", { id: "note", class: "quiet", role: "status" }),
          button("like", null, () => this.frame().then(like), "Find similar frames"),
          button("narrow", null, () => narrow(this.video.id), "Search this video")),
        html("section", { class: "scenes" }, html("h3", { id: "scene-count" }), this.scenes.list),
        html("section", { class: "speech", hidden: "" }, html("h3", {}, "Speech"), this.cues.list),
      ],
    });
    Object.assign(this.viewer.keys, { i: "from", o: "to", s: "save" });
    this.viewer.video.ontimeupdate = () => this.viewer.video.readyState && this.follow(this.time);
  }

  get time() {
    const { readyState, currentTime } = this.viewer.video;
    return readyState > 1 || currentTime ? Math.max(0, currentTime - this.firstFrameAt) : this.wantedTime;
  }

  async open(id, name, time, hit, rank, count) {
    this.session?.abort();
    const { signal } = (this.session = new AbortController());
    Object.assign(this, { wantedTime: time, firstFrameAt: 0 });
    this.viewer.show(name, hit, rank, count);
    this.enable(false);
    this.tell("");
    this.setClip(hit?.start ?? time, hit?.end ?? time + USUAL_CLIP);
    if (this.video?.id !== id) for (const list of [this.cues, this.scenes]) list.show([]);
    try {
      const video = (this.video = await askJson(videoUrl(id), { signal }));
      this.setClip(this.clip.start, Math.min(this.clip.end, video.duration));
      this.list(video, hit);
      this.follow(time);
      byId("narrow").disabled = false;
      if (video.state !== "ok") return this.viewer.fail(MEANINGS[video.state]);
      this.enable(true);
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
      this.firstFrameAt = video.first_frame_at;
      await new Promise((failed) => viewer.play(videoUrl(video.id, "file"), this.wantedTime + this.firstFrameAt, failed));
      signal.throwIfAborted();
      this.wantedTime = this.time;
    }
    this.firstFrameAt = 0;
    this.tell("Converted for this browser as it plays");
    await playInPieces(viewer, video, this.wantedTime, signal);
  }

  list({ id, scenes, cues }, hit) {
    const isHit = (start, end) => hit?.match === "said" && start < hit.end && hit.start < end;
    this.cues.show(cues.map(([start, end, text]) => [start, [
      html("time", {}, clock(start, 0)), html("span", { dir: "auto" }, isHit(start, end) ? html("b", {}, text) : text),
    ]]));
    this.cues.list.parentNode.hidden = !cues.length;
    this.scenes.show(scenes.map(([time, start]) => [start, stillOf(thumbnailUrl(id, time), start)]));
    byId("scene-count").textContent = counted(scenes.length, "scene");
  }

  follow(time) {
    for (const list of [this.cues, this.scenes]) list.follow(time);
  }

  goTo(time) {
    this.wantedTime = time;
    if (!this.viewer.video.hidden) this.viewer.seek(time + this.firstFrameAt);
    this.viewer.video.focus();
    this.follow(time);
  }

  enable(isOn) {
    for (const id of ["from", "to", "save", "like", "narrow"]) byId(id).disabled = !isOn;
  }

  tell(message, isError = false) {
    refill(byId("note"), message).classList.toggle("error", isError);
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

  // It goes on when the dialog closes, so that the user can look for the next one meanwhile.
  async save() {
    const url = withFields(videoUrl(this.video.id, "clip"), this.clip);
    if (this.saving === url) return;
    this.saving = url;
    this.tell(`Cutting ${(this.clip.end - this.clip.start).toFixed(1)} s…`);
    try {
      const answer = await ask(url), href = URL.createObjectURL(await answer.blob());
      const name = decodeURIComponent(answer.headers.get("Content-Disposition").split("''")[1]);
      html("a", { href, download: name }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
      this.tell(`Saved ${name}`);
    } catch (error) {
      if (this.viewer.dialog.open) this.tell(error.message, true);
      else alert(`The clip was not saved. ${error.message}`);
    } finally {
      this.saving = null;
    }
  }
}
