// The address is a page's whole state, and each search and each opened hit is one step for Back.
const SEARCH_ENDS_AFTER_MS = 2000; // of no typing

class Steps {
  // The fields stand in `part` of the address, "search" or "hash". `render` shows them.
  constructor(part, render) {
    Object.assign(this, { part, render, isTyping: false });
    onpopstate = () => {
      this.endTyping();
      render();
    };
  }

  get view() {
    return Object.fromEntries(new URLSearchParams(location[this.part].slice(1)));
  }

  // Returns whether the address changed. Empty fields are left out of it.
  write(changes, { replace = false, state = history.state } = {}) {
    const address = new URL(location.href);
    address[this.part] = fieldsOf({ ...this.view, ...changes });
    const isNew = address[this.part] !== location[this.part];
    if (isNew) history[replace ? "replaceState" : "pushState"](state, "", address);
    return isNew;
  }

  go(changes, options) {
    this.write(changes, options);
    return this.render();
  }

  // Results follow the letters, and all the letters of one search share its step. Another search
  // begins after a pause, or where the user types over the whole text.
  followTyping(box, delay, changesOf) {
    let typedAt = 0;
    box.onbeforeinput = () => {
      if (box.selectionEnd - box.selectionStart === box.value.length) this.isTyping = false;
    };
    box.oninput = ({ timeStamp }) => {
      if (timeStamp - typedAt > SEARCH_ENDS_AFTER_MS) this.isTyping = false;
      typedAt = timeStamp;
      clearTimeout(this.timer);
      if (delay) this.timer = setTimeout(() => this.search(changesOf(), { isTyped: true }), delay);
      else this.search(changesOf(), { isTyped: true });
    };
    box.onblur = () => (this.isTyping = false);
  }

  search(changes, { isTyped = false } = {}) {
    const wasTyping = this.isTyping, isNew = this.write(changes, { replace: wasTyping, state: null });
    this.endTyping();
    this.isTyping = isTyped && (wasTyping || isNew);
    if (isNew) scrollTo(0, 0);
    this.render();
  }

  endTyping() {
    clearTimeout(this.timer);
    this.isTyping = false;
  }

  // The state counts the steps back to the list. An address that was opened by itself has none.
  openPlayer(fields) {
    const stepsFromList = this.view.play ? history.state?.stepsFromList + 1 || 0 : 1;
    this.endTyping();
    this.go({ t: "", ...fields }, { state: stepsFromList ? { stepsFromList } : null });
  }

  closePlayer(emptyFields) {
    const steps = history.state?.stepsFromList;
    if (!this.view.play) return;
    if (steps < history.length) history.go(-steps);
    else this.go({ play: "", t: "", ...emptyFields }, { replace: true, state: null });
  }

  // Browsers limit how often an address may change, so a playing video gives whole seconds.
  keepTime(time, isPaused) {
    const t = isPaused ? Math.round(time * 1000) / 1000 : Math.floor(time);
    if (this.view.play) this.write({ t }, { replace: true });
  }

  timeOr(usual) {
    return Number(this.view.t) >= 0 ? Number(this.view.t) : usual;
  }
}
