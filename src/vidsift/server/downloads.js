// Files that the server is making. Each has a line with its name, whatever the user opens meanwhile.
const SAVED_SHOWN_MS = 10_000, BLOB_KEPT_MS = 60_000;

class Downloads {
  list = html("ul", { id: "downloads", role: "status" });
  underWay = new Set();

  async save(url, what) {
    if (this.underWay.has(url)) return;
    this.underWay.add(url);
    const line = this.list.appendChild(html("li", {}, `Making ${what}…`));
    try {
      const answer = await ask(url), href = URL.createObjectURL(await answer.blob());
      const name = decodeURIComponent(answer.headers.get("Content-Disposition").split("''")[1]);
      html("a", { href, download: name }).click();
      refill(line, `Saved ${what}`);
      setTimeout(() => line.remove(), SAVED_SHOWN_MS);
      setTimeout(() => URL.revokeObjectURL(href), BLOB_KEPT_MS);
    } catch (error) {
      refill(line, html("span", { class: "error" }, `Could not save ${what}. ${error.message}`),
        html("button", { onclick: () => line.remove() }, "Dismiss"));
    } finally {
      this.underWay.delete(url);
    }
  }
}
