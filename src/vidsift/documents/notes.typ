// The layout of the PDF. The words arrive as JSON strings, which Typst never reads as markup.
#let notes = json("notes.json")
#let grey = luma(105)

#set document(title: notes.title)
#set page(
  paper: "a4",
  margin: (x: 20mm, top: 18mm, bottom: 20mm),
  footer: context text(8pt, grey)[#notes.title #h(1fr) #counter(page).display()],
)
#set text(10.5pt, font: notes.fonts, ligatures: false)
#set par(leading: 0.75em)
#show heading: set text(14pt)
#show raw: set text(8.5pt, font: ("DejaVu Sans Mono", ..notes.fonts))

#let picture(visit, width, height) = box(
  stroke: 0.5pt + luma(190),
  image(visit.picture, alt: visit.description, width: calc.min(width, height * visit.aspect)),
)

#for visit in notes.visits {
  if visit.is_return {
    block(sticky: true, above: 2em, grid(
      columns: 2, gutter: 1em, align: horizon,
      picture(visit, 36mm, 22mm), text(grey, visit.heading),
    ))
  } else {
    pagebreak(weak: true)
    heading(visit.heading)
    picture(visit, 170mm, 110mm)
    if visit.text != "" {
      block(fill: luma(245), inset: 8pt, radius: 3pt, width: 100%, raw(visit.text, block: true))
    }
  }
  for paragraph in visit.paragraphs {
    grid(
      columns: (15mm, 1fr),
      text(9pt, grey, baseline: 1pt, paragraph.time),
      text(dir: if paragraph.is_right_to_left { rtl } else { ltr }, par(paragraph.text)),
    )
  }
}
