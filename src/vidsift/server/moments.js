// A list of moments. It follows the playhead, and is one stop for Tab, with arrow keys inside.
const READING_MS = 4000; // how long the list holds still after the user has moved in it

class MomentList {
  constructor(id, chosen) {
    const hold = () => void (this.heldUntil = performance.now() + READING_MS);
    this.list = html("ol", { id, onkeydown: (event) => void (this.move(event) && hold()) });
    // Not by :hover, which a touch screen leaves on the last thing that was tapped.
    for (const name of ["wheel", "touchmove", "pointerdown"]) this.list.addEventListener(name, hold, { passive: true });
    this.chosen = chosen;
    this.show([]);
  }

  // Each moment is its spans of time and its content.
  show(moments) {
    this.spans = moments.flatMap(([spans], n) => spans.map(([start, end]) => ({ start, end, n })))
      .sort((a, b) => a.start - b.start);
    this.buttons = moments.map(([spans, content], n) =>
      html("button", { tabindex: n ? -1 : 0, onclick: () => this.choose(spans[0][0]) }, content));
    this.current = this.nearest = null;
    this.heldUntil = 0;
    refill(this.list, this.buttons.map((button) => html("li", {}, button)));
  }

  choose(time) {
    this.heldUntil = 0;
    this.chosen(time);
  }

  // Between two moments none is marked, and the list shows the last one before.
  follow(time) {
    const begun = this.spans.filter(({ start }) => start <= time + 0.01);
    const current = this.buttons[begun.findLast(({ end }) => time < end)?.n];
    if (current !== this.current) {
      this.current?.removeAttribute("aria-current");
      (this.current = current)?.setAttribute("aria-current", "true");
    }
    const nearest = current ?? this.buttons[begun.at(-1)?.n ?? 0];
    if (nearest && nearest !== this.nearest && performance.now() >= this.heldUntil) this.turnTo(nearest);
  }

  turnTo(button) {
    const { list } = this, isFirst = !this.nearest;
    if (list.contains(document.activeElement)) button.focus({ preventScroll: true });
    this.makeTabStop((this.nearest = button));
    list.scrollTo({
      top: button.offsetTop - list.clientHeight / 3, left: button.offsetLeft - list.clientWidth / 3,
      behavior: isFirst || matchMedia("(prefers-reduced-motion)").matches ? "instant" : "smooth",
    });
  }

  makeTabStop(button) {
    this.list.querySelector("[tabindex='0']").tabIndex = -1;
    button.tabIndex = 0;
  }

  // Returns whether the key was one of the list's.
  move(event) {
    const by = { ArrowUp: -1, ArrowLeft: -1, ArrowDown: 1, ArrowRight: 1, Home: -Infinity, End: Infinity }[event.key];
    if (!by || event.altKey || !this.buttons.length) return false;
    event.preventDefault();
    const next = this.buttons[Math.max(0, Math.min(this.buttons.length - 1, this.buttons.indexOf(event.target) + by))];
    next.focus();
    this.makeTabStop(next);
    return true;
  }
}
