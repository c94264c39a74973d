// The layout of the PDF. The words arrive as JSON strings, which Typst never reads as markup.
#let notes = json("notes.json")
#let grey = luma(105)
#let blue = rgb("#1a56b0")
#let (full-width, full-height) = (170mm, 105mm)

#set document(title: notes.title)
#set page(
  paper: "a4",
  margin: (x: 20mm, top: 18mm, bottom: 20mm),
  footer: context text(8pt, grey)[#notes.name #h(1fr) #counter(page).display()],
)
#set text(10.5pt, font: notes.fonts, lang: notes.language, ligatures: false)
#set par(leading: 0.75em)
#set table(stroke: 0.5pt + luma(170), inset: 4pt)
#show table: set text(9pt)
#show title: set text(19pt)
#show heading: set text(14pt)
#show heading: set block(below: 1em)
#show raw: set text(8.5pt, font: ("DejaVu Sans Mono", ..notes.fonts))

#let words(line) = text(dir: if line.is_right_to_left { rtl } else { ltr }, line.text)
#let lines(line) = {
  set text(dir: if line.is_right_to_left { rtl } else { ltr })
  par(line.text)
}
#let time(at) = if at.link == none { text(grey, at.text) } else { link(at.link, text(blue, at.text)) }

#let picture(visit, width, height, marked: false) = {
  let width = calc.min(width, height * visit.aspect)
  box(stroke: 0.5pt + luma(190), width: width, height: width / visit.aspect, {
    image(visit.picture, alt: visit.description, width: 100%)
    if marked {
      let (x, y, right, bottom) = visit.changed.map(share => share * 100%)
      place(top + left, dx: x, dy: y, rect(width: right - x, height: bottom - y, stroke: 1.5pt + red))
    }
  })
}

#let points(items) = {
  let firsts = range(items.len()).filter(n => n == 0 or items.at(n).depth <= items.first().depth)
  let marker = if items.all(item => item.is_numbered) { [] } else { ([•], [–]) }
  list(marker: marker, ..firsts.zip((..firsts.slice(1), items.len())).map(((first, end)) => {
    words(items.at(first))
    if end > first + 1 { points(items.slice(first + 1, end)) }
  }))
}

#let printed(part) = if part.kind == "code" {
  block(fill: luma(243), inset: 6pt, radius: 3pt, width: 100%, raw(part.text, block: true))
} else if part.kind == "table" {
  let (head, ..rows) = part.rows
  table(columns: head.len(), table.header(..head.map(strong)), ..rows.flatten())
} else if part.kind == "list" {
  points(part.items)
} else {
  block({
    set par(spacing: 0.75em)
    part.items.map(lines).join()
  })
}

#title(words(notes.heading))
#if notes.contents != () {
  heading(text(lang: "en")[Contents])
  grid(columns: (15mm, 1fr, auto), row-gutter: 0.8em, column-gutter: 1mm, ..notes.contents.map(entry => (
    time(entry.time),
    pad(left: entry.depth * 1em, if entry.label == none { strong(entry.title) } else { link(label(entry.label), entry.title) }),
    if entry.label != none { context str(locate(label(entry.label)).page()) },
  )).flatten())
}

#for (number, visit) in notes.visits.enumerate() {
  if visit.is_return {
    block(sticky: true, above: 2em, grid(
      columns: 2, gutter: 1em, align: horizon,
      if visit.picture != none { picture(visit, 36mm, 22mm) },
      [#text(grey, lang: "en")[Back to] #time(visit.time) #visit.title],
    ))
  } else {
    let is_first = number == 0
    if (is_first and notes.contents != ()) or (not is_first and visit.picture != none) { pagebreak(weak: true) }
    [#heading[#time(visit.time) #visit.title] #label(visit.label)]
    if visit.picture != none {
      block(picture(visit, full-width, full-height, marked: visit.changed != none))
    }
    if visit.close_up != none {
      block(picture(visit.close_up, full-width * visit.close_up.width, full-height))
    }
    if visit.blocks != () {
      block(stroke: (left: 2pt + luma(200)), inset: (left: 9pt, y: 3pt), width: 100%, visit.blocks.map(printed).join())
    }
  }
  for said in visit.paragraphs {
    grid(columns: (15mm, 1fr), text(9pt, baseline: 1pt, time(said.time)), {
      set text(dir: if said.is_right_to_left { rtl } else { ltr })
      par(if said.speaker != none { strong(said.speaker + ": ") } + said.text)
    })
  }
}
