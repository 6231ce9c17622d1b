import { h } from 'vue'
import { directionOf } from './direction.ts'
import type { MarkdownDocument, Part } from './document.ts'
import { renderRows, renderToken, type Place } from './render.ts'

type Views = Pick<Place, 'codeBlock' | 'formula' | 'strings'>

/** Makes the component that draws one part of `markdown`. Vue skips each part that is unchanged. */
export function createPartView(markdown: MarkdownDocument, views: () => Views) {
  const placeOf = (part: Part): Place => ({
    ...views(),
    noteNumber: (label) => markdown.noteNumber(label, part),
  })

  function Sequel({ part }: { part: Part }) {
    const dir = directionOf(part.leader?.blocks.at(-1) ?? {})
    return part.sequel && renderRows(part.sequel, { ...placeOf(part), dir })
  }
  // A component, so that a new follower does not draw its leader again.
  const Sequels = ({ part }: { part: Part }) =>
    part.followers.map((next) => h(Sequel, { part: next }))

  function PartView({ part }: { part: Part }) {
    const place = placeOf(part)
    const last = part.blocks.at(-1)
    return part.blocks.map((block) =>
      renderToken(block, block === last ? { ...place, sequels: h(Sequels, { part }) } : place),
    )
  }

  Sequel.props = Sequels.props = PartView.props = ['part']
  return PartView
}
